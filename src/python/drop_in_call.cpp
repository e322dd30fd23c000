// The drop-in's calls, as the `Runner` takes them.
#include <nanobind/stl/vector.h>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

using backends::Refusal;

// The one that is being raised, as an object with its traceback.
nb::object take_exception() {
  std::array<PyObject*, 3> parts{};
  auto& [type, value, traceback] = parts;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return nb::steal(value);
}

// `face` is the InferenceSession. The GIL stays with this thread unless there is waiting to do.
// Without a `state` it can only be repeated.
class DropInCall final : public session::Call {
 public:
  DropInCall(const session::State* state, nb::handle face, nb::handle method, nb::handle arguments,
             nb::handle run_options)
      : state_(state),
        face_(face),
        method_(method),
        arguments_(arguments),
        run_options_(run_options) {}

  bool repeat_on(void* session) override {
    const nb::gil_scoped_acquire locked;
    const nb::object& loaded = *static_cast<nb::object*>(session);
    static PyObject* const call = PyUnicode_InternFromString("call");
    static PyObject* const stoppable = PyUnicode_InternFromString("stoppable");
    nb::object options = nb::borrow(run_options_);
    std::optional<TerminatedByCtrlC> terminated;
    // Options of the application's may be shared with runs that Ctrl-C must leave alone.
    if (backends::Stop* stop = options.is_none() && is_run() ? ctrl_c() : nullptr)
      terminated.emplace(*stop, options = nb::getattr(loaded, stoppable));
    const std::array given{loaded.ptr(), method_.ptr(), arguments_.ptr(), options.ptr()};
    result_ = nb::steal(call_releasing(call, given.data(), given.size()));
    if (!result_) refuse(take_exception(), loaded);
    return true;
  }

  void compute(const Work& work) override {
    const nb::gil_scoped_acquire locked;
    const nb::object names = is_plain()
                                 ? nb::object(arguments_[0])
                                 : ask("_whereon_outputs_of", method_, arguments_, run_options_);
    if (nb::isinstance<nb::str>(names)) throw session::needs_default(nb::cast<std::string>(names));
    Tensors outputs;
    try {
      if (!is_plain()) {
        inputs_ = to_tensors(arguments_[1], model().inputs, owners_);
        state_->signature().check_inputs(inputs_);
      }
      state_->signature().name_outputs(
          names.is_none() ? std::vector<std::string>() : nb::cast<std::vector<std::string>>(names),
          outputs);
      backends::Stop* stop = ctrl_c();
      const Unlocked unlocked;
      work(inputs_, outputs, {.stop = stop});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::input) throw;
      ask("_whereon_check", arguments_, nb::none());
      throw session::needs_default("only onnxruntime takes this call: " + error.message());
    } catch (const Refusal& refusal) {
      if (is_stopped()) throw Cancelled("the run was interrupted", false);
      if (!refusal.origin) throw;
      const nb::object& origin = *std::static_pointer_cast<nb::object>(refusal.origin);
      refuse(origin.attr("error"), origin.attr("loaded"));
    }
    if (!run_options_.is_none() && nb::cast<bool>(run_options_.attr("terminate")))
      ask("_whereon_check", arguments_, run_options_);
    nb::list arrays;
    for (auto& [name, tensor] : outputs) arrays.append(to_array(std::move(tensor)));
    result_ = std::move(arrays);
  }

  bool is_plain() override {
    if (!is_plain_) {
      const nb::gil_scoped_acquire locked;
      is_plain_ =
          has_plain_arguments() &&
          state_->signature().fits(inputs_ = to_tensors(arguments_[1], model().inputs, owners_));
    }
    return *is_plain_;
  }

  const Tensors* inputs() override {
    return is_plain() ? &inputs_ : view(inputs_, model().inputs, "inputs_of", method_, arguments_);
  }
  const Tensors* outputs() override {
    return view(outputs_, model().outputs, "outputs_of", face_, method_, arguments_,
                result_ ? result_ : nb::none());
  }
  bool is_stopped() const override { return stop_ != nullptr && stop_->requested(); }

  void wait_for(const std::function<void()>& work) override { without_gil(work); }

  /// What onnxruntime would return, once `serve` has made the call. Else this raises the first
  /// exception that onnxruntime raised for it.
  template <class Serve>
  nb::object answer(const Serve& serve) {
    try {
      serve();
    } catch (const Error& error) {
      obey_signals();
      face_.attr("_whereon_raise")(to_exception(error), failure_ ? failure_ : nb::none());
    }
    return std::move(result_);
  }

 private:
  const ModelInfo& model() const { return state_->original().model(); }
  bool is_run() const { return PyUnicode_CompareWithASCIIString(method_.ptr(), "run_async") != 0; }

  // The core takes more than onnxruntime does, and so is given only what both take alike.
  bool has_plain_arguments() const {
    if (PyUnicode_CompareWithASCIIString(method_.ptr(), "run") != 0 || !run_options_.is_none())
      return false;
    const nb::object names = arguments_[0];
    const nb::object feeds = arguments_[1];
    if (!PyDict_CheckExact(feeds.ptr()) || !(names.is_none() || PyList_CheckExact(names.ptr())))
      return false;
    for (const auto& [name, value] : nb::borrow<nb::dict>(feeds)) {
      if (!nb::isinstance<nb::str>(name) || !is_array_of_numbers(value)) return false;
    }
    if (names.is_none()) return true;
    Names left = names_of(model().outputs);
    for (const nb::handle name : names) {
      if (!nb::isinstance<nb::str>(name) ||
          std::erase(left, nb::borrow<nb::str>(name).c_str()) == 0)
        return false;
    }
    return true;
  }

  backends::Stop* ctrl_c() {
    if (stop_ == nullptr) stop_ = stop_for_ctrl_c();
    return stop_;
  }

  template <class... Arguments>
  nb::object ask(const char* method, const Arguments&... arguments) {
    try {
      return face_.attr(method)(arguments...);
    } catch (nb::python_error& error) {
      error.restore();
      refuse(take_exception(), nb::none());
    }
  }

  [[noreturn]] void refuse(nb::object exception, nb::handle loaded) {
    if (is_stopped() && PyErr_CheckSignals() != 0) exception = take_exception();
    const nb::object verdict = face_.attr("_whereon_judge")(exception, method_, loaded);
    const bool is_cancelled = nb::cast<bool>(verdict.attr("is_cancelled"));
    if (!failure_ || is_cancelled) failure_ = std::move(exception);
    if (is_cancelled) throw Cancelled("the run was cancelled", false);
    throw to_refusal(verdict);
  }

  template <class... Arguments>
  const Tensors* view(Tensors& tensors, const std::vector<ValueInfo>& declared,
                      const char* function, const Arguments&... arguments) {
    const nb::gil_scoped_acquire locked;
    try {
      const nb::object values = nb::module_::import_("whereon._calls").attr(function)(arguments...);
      if (values.is_none()) return nullptr;
      return &(tensors = to_tensors(values, declared, owners_));
    } catch (const std::exception&) {  // whatever it is, the application must go on
      return nullptr;
    }
  }

  const session::State* state_;
  nb::handle face_;
  nb::handle method_;
  nb::handle arguments_;
  nb::handle run_options_;
  backends::Stop* stop_ = nullptr;
  std::optional<bool> is_plain_;
  nb::object result_;
  nb::object failure_;
  std::vector<nb::object> owners_;
  Tensors inputs_;
  Tensors outputs_;
};

}  // namespace

Refusal to_refusal(nb::handle verdict) {
  Refusal refusal(nb::cast<std::string>(verdict.attr("words")));
  refusal.blames_input = nb::cast<bool>(verdict.attr("blames_input"));
  refusal.is_final = nb::cast<bool>(verdict.attr("is_final"));
  refusal.origin = hold(nb::borrow(verdict));
  if (refusal.blames_input) refusal.code = ErrorCode::input;
  return refusal;
}

session::Runner& runner_of(session::State& state) {
  if (session::Runner* runner = state.find()) return *runner;
  const Unlocked unlocked;
  return state.runner();
}

nb::object call_drop_in(session::State& state, nb::handle face, nb::handle method,
                        nb::handle arguments, nb::handle run_options, bool is_counted) {
  DropInCall call(&state, face, method, arguments, run_options);
  return call.answer([&] {
    session::Runner& runner = runner_of(state);
    is_counted ? runner.run(call) : runner.serve(call);
  });
}

nb::object call_unmanaged(const PyMeter& counts, nb::object loaded, nb::handle face,
                          nb::handle method, nb::handle arguments, nb::handle run_options,
                          bool is_counted) {
  DropInCall call(nullptr, face, method, arguments, run_options);
  const auto repeat = [&] {
    try {
      call.repeat_on(&loaded);
    } catch (const Refusal& refusal) {
      throw Error(refusal.code, refusal.what());
    }
  };
  return call.answer([&] { is_counted ? counts.meter->count(repeat) : repeat(); });
}

}  // namespace whereon::python
