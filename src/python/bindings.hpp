#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <whereon/whereon.hpp>

#include "core/files.hpp"
#include "session/state.hpp"

// The module whereon._core. Settings, reports and errors cross as JSON; python/whereon wraps them.
namespace whereon::python {

namespace nb = nanobind;

/// Lets other Python threads run while it lives.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* state_;
};

template <class Work>
auto without_gil(const Work& work) {
  const Unlocked unlocked;
  return work();
}

/// What Ctrl-C asks to stop, ready for a new run. Null unless this is the main thread and Ctrl-C
/// would raise KeyboardInterrupt; a program with a handler of its own may want its run to finish.
backends::Stop* stop_for_ctrl_c();

/// While it lives, Ctrl-C sets `terminate` on onnxruntime's `RunOptions`. Needs the GIL.
class TerminatedByCtrlC {
 public:
  TerminatedByCtrlC(backends::Stop& stop, nb::handle run_options);
  TerminatedByCtrlC(const TerminatedByCtrlC&) = delete;
  TerminatedByCtrlC& operator=(const TerminatedByCtrlC&) = delete;
  ~TerminatedByCtrlC();

 private:
  backends::Stop::Listener listener_;
};

/// Calls a function that may let go of the GIL. Null if it raises. As with `Unlocked`, a daemon
/// thread that an exiting Python ends in there never comes back.
PyObject* call_releasing(PyObject* name, PyObject* const* self_and_arguments, std::size_t count);

/// A Python object that C++ may copy and drop without holding the GIL.
using Held = std::shared_ptr<nb::object>;

inline Held hold(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire locked;
            delete held;
          }};
}

/// Python's handle on a session's counts. The session ends with it, even in a forked child, which
/// never destroys what it has inherited.
struct PyMeter {
  PyMeter() = default;
  PyMeter(const PyMeter&) = delete;
  PyMeter& operator=(const PyMeter&) = delete;
  ~PyMeter() { meter->end(); }

  std::shared_ptr<session::Meter> meter = std::make_shared<session::Meter>();
};

/// An output that was left on a device.
struct DeviceTensor {
  Tensor tensor;
};

/// Raises what a signal's handler raises, if a signal is waiting for Python.
inline void obey_signals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// As whereon._errors has it.
nb::object to_exception(const Error& error);
/// From a whereon._backend.Refusal.
backends::Refusal to_refusal(nb::handle verdict);
/// `State::runner`, for a thread that holds the GIL.
session::Runner& runner_of(session::State& state);

/// One call of the drop-in's: a method of onnxruntime's session, with its arguments. Returns what
/// that would, and raises the first exception that onnxruntime raised for it.
nb::object call_drop_in(session::State& state, nb::handle face, nb::handle method,
                        nb::handle arguments, nb::handle run_options, bool is_counted);
/// The same for a session that is left to onnxruntime, and so has no runner. `loaded` is a
/// whereon._backend.Loaded.
nb::object call_unmanaged(const PyMeter& counts, nb::object loaded, nb::handle face,
                          nb::handle method, nb::handle arguments, nb::handle run_options,
                          bool is_counted);

void bind_device_tensor(nb::module_& module);
void bind_watching(nb::module_& module);
void bind_session(nb::module_& module);
void bind_drop_in(nb::module_& module);
void bind_small_models(nb::module_& module);
void bind_tools(nb::module_& module);

/// Whether it is just a NumPy array, of a type that both libraries know.
bool is_array_of_numbers(nb::handle value);

/// Views an array, or anything with `__dlpack__`. Only what is not dense and in the machine's byte
/// order is copied; lists become arrays of `expected`. `owner` receives what must outlive the view.
Tensor to_tensor(nb::handle value, const std::string& name, DType expected, nb::object& owner);

/// The same for a dict of them, of which `declared` gives the types. `tensors` may be an earlier
/// result, whose views are kept where they still fit.
Tensors to_tensors(nb::handle given, const std::vector<ValueInfo>& declared,
                   std::vector<nb::object>& owners, Tensors tensors = {});

/// Views the arrays that a run is to write into. Nothing is copied or converted.
Tensors to_buffers(const nb::dict& given, const std::vector<ValueInfo>& declared,
                   std::vector<nb::object>& owners);

/// An array over the tensor's memory, which it keeps alive; or a list, a dict, None or a
/// `DeviceTensor`.
nb::object to_array(Tensor tensor);

/// A path as the file system has it, whatever its encoding.
inline fs::path path_of(const nb::bytes& encoded) {
  return to_path({encoded.c_str(), encoded.size()});
}

inline session::NamedModel source_of(const nb::bytes& model, bool is_path) {
  if (is_path) return path_of(model);
  return ModelBytes{std::as_bytes(std::span(model.c_str(), model.size()))};
}

}  // namespace whereon::python
