#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <unordered_map>
#include <utility>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

class PySession {
 public:
  using Strings = std::vector<std::string>;

  PySession(nb::bytes model, bool is_path, const std::string& settings, const PyMeter& counts)
      : model_(std::move(model)),
        state_(open_runner(model_, is_path,
                           [&](const session::Model& named) {
                             return session::layer_over_process(Settings::from_json(settings),
                                                                named);
                           },
                           {.meter = counts.meter})) {}

  nb::dict run(nb::handle inputs, std::optional<Strings> names, std::optional<double> time_limit,
               const Cancellation* cancellation, std::optional<Strings> keep_on_device) {
    const Feeds feeds(*this, inputs);
    RunOptions options = limited(time_limit, cancellation);
    if (names) options.outputs = std::move(*names);
    if (keep_on_device) options.keep_on_device = std::move(*keep_on_device);
    Tensors outputs;
    interruptibly(
        [&](backends::Stop* stop) { outputs = state_.run(feeds.tensors, options, stop); });
    nb::dict arrays;
    for (auto& [name, tensor] : outputs) {
      nb::object& key = keys_[name];
      if (!key) key = nb::str(name.data(), name.size());
      arrays[key] = to_array(std::move(tensor));
    }
    return arrays;
  }

  void run_into(nb::handle inputs, const nb::dict& outputs, std::optional<double> time_limit,
                const Cancellation* cancellation) {
    Feeds feeds(*this, inputs);
    Tensors buffers = converted([&] { return to_buffers(outputs, model().outputs, feeds.owners); });
    const RunOptions options = limited(time_limit, cancellation);
    interruptibly(
        [&](backends::Stop* stop) { state_.run_into(feeds.tensors, buffers, options, stop); });
  }

  void close() {
    {
      const Unlocked unlocked;
      state_.close();
    }
    model_ = nb::bytes("");
  }

  const ModelInfo& model() const { return state_.original().model(); }
  std::string report() { return state_.runner().report().to_json(); }

 private:
  // A run's inputs, and what keeps them alive. It leaves both lists to the next run, with nothing
  // in them that holds memory.
  struct Feeds {
    Feeds(PySession& of, nb::handle inputs)
        : session(of), owners(std::move(of.spare_owners_)), tensors(of.converted([&] {
            return to_tensors(inputs, of.model().inputs, owners, std::move(of.spare_tensors_));
          })) {}
    Feeds(const Feeds&) = delete;
    Feeds& operator=(const Feeds&) = delete;
    ~Feeds() {
      for (auto& [name, tensor] : tensors) {
        if (bit_width(tensor.dtype()) == 0 || tensor.on_device()) tensor = {};
      }
      owners.clear();
      session.spare_owners_ = std::move(owners);
      session.spare_tensors_ = std::move(tensors);
    }

    PySession& session;
    std::vector<nb::object> owners;
    Tensors tensors;
  };

  static RunOptions limited(std::optional<double> time_limit, const Cancellation* cancellation) {
    RunOptions options{.time_limit = time_limit};
    if (cancellation != nullptr) options.cancellation = *cancellation;
    return options;
  }

  // Arguments that never reach the session count as its failed run all the same.
  template <class Convert>
  Tensors converted(const Convert& convert) try {
    return convert();
  } catch (const std::exception&) {
    session::Meter::Run(state_.meter()).fail(static_cast<int>(ErrorCode::input));
    throw;
  }

  template <class Run>
  static void interruptibly(const Run& run) try {
    backends::Stop* stop = stop_for_ctrl_c();
    const Unlocked unlocked;
    run(stop);
  } catch (const Error&) {
    obey_signals();
    throw;
  }

  nb::bytes model_;
  session::State state_;
  /// Guarded by the GIL.
  std::vector<nb::object> spare_owners_;
  Tensors spare_tensors_;
  std::unordered_map<std::string, nb::object> keys_;
};

// nanobind's way into a method with keywords takes a twentieth of a small model's run. So a call
// with nothing but inputs goes past it.
PyObject* run_with_keywords = nullptr;

PyObject* run_method(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
                     PyObject* keywords) try {
  if (count == 1 && keywords == nullptr && nb::inst_ready(self))
    return nb::inst_ptr<PySession>(self)->run(arguments[0], {}, {}, nullptr, {}).release().ptr();
  const nb::object bound = nb::steal(PyMethod_New(run_with_keywords, self));
  return bound ? PyObject_Vectorcall(bound.ptr(), arguments, static_cast<std::size_t>(count),
                                     keywords)
               : nullptr;
} catch (const std::exception&) {
  return PyObject_CallNoArgs(nb::cpp_function([] { throw; }).ptr());  // for nanobind to translate
}

PyMethodDef run_definition{
    "run", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(run_method)),
    METH_FASTCALL | METH_KEYWORDS,
    "run($self, inputs, outputs=None, *, time_limit=None, cancellation=None, "
    "keep_on_device=None)\n--\n\n"
    "Runs the model on a dict of arrays, and returns the named outputs, or all of them."};

}  // namespace

std::shared_ptr<session::Runner> open_runner(
    const nb::bytes& model, bool is_path,
    const std::function<settings::Layered(const session::Model&)>& layer,
    session::Embedding embedding) {
  const session::Model named = model_of(model, is_path);
  const Unlocked unlocked;
  const auto request = session::request_for(layer(named));
  embedding.keeps_bytes = true;
  return std::visit(
      [&](const auto& source) { return session::Runner::open(request, source, embedding); },
      named.value());
}

void bind_session(nb::module_& module) {
  nb::class_<Cancellation>(module, "Cancellation",
                           "Stops the runs it was passed to, from any thread.")
      .def(nb::init<>())
      .def("cancel", &Cancellation::cancel)
      .def_prop_ro("is_cancelled", &Cancellation::is_cancelled);
  nb::class_<PySession> type(module, "Session");
  type.def(nb::init<nb::bytes, bool, const std::string&, const PyMeter&>())
      .def("run", &PySession::run, nb::arg("inputs"), nb::arg("outputs") = nb::none(),
           nb::kw_only(), nb::arg("time_limit") = nb::none(),
           nb::arg("cancellation").none() = nb::none(), nb::arg("keep_on_device") = nb::none())
      .def("run_into", &PySession::run_into, nb::arg("inputs"), nb::arg("outputs"), nb::kw_only(),
           nb::arg("time_limit") = nb::none(), nb::arg("cancellation").none() = nb::none(),
           "Writes each named output into its array, which must have the result's type and shape.")
      .def("_close", &PySession::close)
      .def("_report", &PySession::report, nb::call_guard<Unlocked>())
      .def("_model", [](PySession& self) { return self.model().to_json(); });
  run_with_keywords = nb::getattr(type, "run").release().ptr();
  type.attr("run") =
      nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &run_definition));
}

}  // namespace whereon::python
