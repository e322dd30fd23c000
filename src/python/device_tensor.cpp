#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const std::string_view name = to_string(dtype);
  if (bit_width(dtype) < 8 || name.starts_with("float8"))
    throw nb::buffer_error("DLPack does not have this tensor's type");
  const Code code = name.starts_with("float")     ? Code::Float
                    : name.starts_with("bfloat")  ? Code::Bfloat
                    : name.starts_with("uint")    ? Code::UInt
                    : name.starts_with("int")     ? Code::Int
                    : name.starts_with("complex") ? Code::Complex
                                                  : Code::Bool;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bit_width(dtype)), 1};
}

// The run has waited for the device, so no stream needs to.
nb::object to_capsule(nb::handle self, const nb::kwargs& /*ignored*/) {
  Tensor& tensor = nb::cast<DeviceTensor&>(self).tensor;
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return nb::cast(nb::ndarray<>(tensor.mutable_data(), shape.size(), shape.data(), self, nullptr,
                                dlpack_type(tensor.dtype()), tensor.location().type,
                                tensor.location().id));
}

}  // namespace

void bind_device_tensor(nb::module_& module) {
  using Self = const DeviceTensor&;
  nb::class_<DeviceTensor>(module, "DeviceTensor",
                           "An output in an accelerator's memory, for a later run or for DLPack.")
      .def_prop_ro("shape", [](Self self) { return nb::tuple(nb::cast(self.tensor.shape())); })
      .def_prop_ro("dtype", [](Self self) { return std::string(to_string(self.tensor.dtype())); })
      .def("__dlpack__", to_capsule)
      .def("__dlpack_device__",
           [](Self self) {
             return std::pair<int, int>(self.tensor.location().type, self.tensor.location().id);
           })
      .def("__repr__",
           [](Self self) { return strf("<whereon.DeviceTensor {}>", self.tensor.describe()); });
}

}  // namespace whereon::python
