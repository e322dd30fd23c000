// What Python needs to read the counts, and to keep the launcher's files.
#include <chrono>
#include <thread>

#include "os/folder.hpp"
#include "os/output.hpp"
#include "python/bindings.hpp"

namespace whereon::python {
namespace {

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
      .def("count_move", [](const PyMeter& self) { self.meter->count_move(); });
  module.def("rewrite", rewrite);
}

}  // namespace whereon::python
