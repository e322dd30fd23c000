#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

class PySession {
 public:
  using Strings = std::vector<std::string>;

  PySession(nb::bytes model, bool is_path, const std::string& settings, const PyMeter& counts)
      : model_(std::move(model)), state_(without_gil([&, source = source_of(model_, is_path)] {
          return session::Runner::open(
              session::layer_over_process(Settings::from_json(settings), source), source,
              {.keeps_bytes = true, .meter = counts.meter});
        })) {}

  nb::dict run(nb::handle inputs, std::optional<Strings> names, std::optional<double> time_limit,
               const Cancellation* cancellation, std::optional<Strings> keep_on_device) {
    RunOptions options = limited(time_limit, cancellation);
    if (names) options.outputs = std::move(*names);
    if (keep_on_device) options.keep_on_device = std::move(*keep_on_device);
    auto frame = spare_ ? std::move(spare_) : std::make_unique<Frame>();
    run_in(*frame, inputs, nb::handle(), options);
    nb::dict arrays = frame->take_outputs();
    spare_ = std::move(frame);
    return arrays;
  }

  void run_into(nb::handle inputs, const nb::dict& outputs, std::optional<double> time_limit,
                const Cancellation* cancellation) {
    Frame frame;
    run_in(frame, inputs, outputs, limited(time_limit, cancellation));
  }

  void close() {
    without_gil([&] { state_.close(); });
    model_ = nb::bytes("");
  }

  const ModelInfo& model() const { return state_.original().model(); }
  std::string report() { return state_.runner().report().to_json(); }

 private:
  // A run's values. To make these lists costs a tenth of a small model's run, so the next reuses
  // them.
  struct Frame {
    /// They keep the arrays alive.
    std::vector<nb::object> owners;
    Tensors inputs;
    Tensors outputs;
    std::vector<nb::str> keys;

    /// It then holds no array's memory.
    nb::dict take_outputs() {
      nb::dict arrays;
      keys.resize(outputs.size());
      for (auto key = keys.begin(); auto& [name, tensor] : outputs) {
        if (!*key || name != key->c_str()) *key = nb::str(name.data(), name.size());
        arrays[*key++] = to_array(std::move(tensor));
      }
      for (auto& [name, tensor] : inputs) {
        if (bit_width(tensor.dtype()) == 0 || tensor.on_device()) tensor = {};
      }
      owners.clear();
      return arrays;
    }
  };

  static RunOptions limited(std::optional<double> time_limit, const Cancellation* cancellation) {
    RunOptions options{.time_limit = time_limit};
    if (cancellation != nullptr) options.cancellation = *cancellation;
    return options;
  }

  // `buffers` is a dict, or null.
  void run_in(Frame& frame, nb::handle inputs, nb::handle buffers, const RunOptions& options) {
    try {
      frame.inputs = to_tensors(inputs, model().inputs, frame.owners, std::move(frame.inputs));
      if (buffers)
        frame.outputs = to_buffers(nb::borrow<nb::dict>(buffers), model().outputs, frame.owners);
    } catch (const std::exception&) {  // it counts as a failed run all the same
      session::Meter::Run(state_.meter()).fail(static_cast<int>(ErrorCode::input));
      throw;
    }
    try {
      backends::Stop* stop = stop_for_ctrl_c();
      const Unlocked unlocked;
      state_.run(frame.inputs, frame.outputs, buffers.is_valid(), options, stop);
    } catch (const Error&) {
      obey_signals();
      throw;
    }
  }

  nb::bytes model_;
  session::State state_;
  /// That of the last run that went well. The GIL guards it.
  std::unique_ptr<Frame> spare_;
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
