#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <whereon/whereon.hpp>

#include "core/files.hpp"
#include "os/lifetime.hpp"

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

/// The value of this process. A child makes its own under a lock, and `make` then has no GIL.
template <class T, class Make>
T& in_this_process(os::PerProcess<T>& values, const Make& make) {
  if (T* own = values.find()) return *own;
  const Unlocked unlocked;
  return values.get(make);
}

void bind_session(nb::module_& module);
void bind_drop_in(nb::module_& module);
void bind_tools(nb::module_& module);

/// Views an array, or anything with `__dlpack__`. Only what is not dense and in the machine's byte
/// order is copied; lists become arrays of `expected`. `owner` receives what must outlive the view.
Tensor to_tensor(nb::handle value, const std::string& name, DType expected, nb::object& owner);

/// The same for a dict of them, of which `declared` gives the types.
Tensors to_tensors(nb::handle given, const std::vector<ValueInfo>& declared,
                   std::vector<nb::object>& owners);

/// An array over the tensor's memory, which it keeps alive; or a list, a dict or None.
nb::object to_array(Tensor tensor);

/// A path as the file system has it, whatever its encoding.
inline fs::path path_of(const nb::bytes& encoded) {
  return to_path({encoded.c_str(), encoded.size()});
}

inline ModelBytes bytes_of(const nb::bytes& model) {
  return {std::as_bytes(std::span(model.c_str(), model.size()))};
}

}  // namespace whereon::python
