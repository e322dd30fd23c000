// What Python needs to count the drop-in's runs, and to keep the launcher's files.
#include <chrono>
#include <thread>

#include "os/folder.hpp"
#include "os/output.hpp"
#include "python/bindings.hpp"

namespace whereon::python {
namespace {

// Calls `function` as one run. `kind_of` takes its exception, and gives the kind of failure, or
// None for a run that will be made again.
PyObject* call_counted(session::Meter& meter, PyObject* function, PyObject* kind_of,
                       PyObject* const* arguments, std::size_t count) {
  session::Meter::Run run(meter);
  PyObject* result = PyObject_Vectorcall(function, arguments, count, nullptr);
  if (result != nullptr) {
    run.succeed();
    return result;
  }
  nb::python_error error;
  if (const nb::object kind = nb::handle(kind_of)(error.value()); !kind.is_none())
    run.fail(nb::cast<int>(kind));
  error.restore();
  return nullptr;
}

struct Counted {
  std::shared_ptr<session::Meter> meter;
  nb::object function;
  nb::object kind_of;
};

// A plain C function, since nanobind's dispatch would cost as much as the counting.
nb::object counted(const PyMeter& self, nb::object function, nb::object kind_of) {
  constexpr auto kCall = [](PyObject* capsule, PyObject* const* arguments,
                            Py_ssize_t count) -> PyObject* {
    const auto& held = *static_cast<Counted*>(PyCapsule_GetPointer(capsule, nullptr));
    try {
      return call_counted(*held.meter, held.function.ptr(), held.kind_of.ptr(), arguments,
                          static_cast<std::size_t>(count));
    } catch (nb::python_error& error) {
      error.restore();
      return nullptr;
    }
  };
  static PyMethodDef definition{"counted",
                                reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(+kCall)),
                                METH_FASTCALL, nullptr};
  const nb::capsule held(new Counted{self.meter, std::move(function), std::move(kind_of)},
                         [](void* each) noexcept { delete static_cast<Counted*>(each); });
  return nb::steal(PyCFunction_New(&definition, held.ptr()));
}

// One process at a time. A lock that is held for long is some other program's, and is ignored.
void rewrite(const nb::bytes& encoded, nb::handle produce) {
  constexpr int kPatienceMs = 2000;
  const fs::path file = path_of(encoded);
  std::unique_ptr<os::FolderLock> lock;
  {
    const Unlocked unlocked;
    for (int waited = 0; waited < kPatienceMs && is_folder(file.parent_path()); ++waited) {
      lock = os::FolderLock::try_to_take(file.parent_path());
      if (lock) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  const nb::object made = produce();
  if (made.is_none()) return;
  const auto text = nb::cast<std::string>(made);
  const Unlocked unlocked;
  os::write_file(file, text);
}

}  // namespace

void bind_watching(nb::module_& module) {
  nb::class_<PyMeter>(module, "Meter")
      .def(nb::init<>())
      .def("stats", [](const PyMeter& self) { return self.meter->stats().to_json(); })
      .def("count_move", [](const PyMeter& self) { self.meter->count_move(); })
      .def("counted", counted);
  module.def("rewrite", rewrite);
}

}  // namespace whereon::python
