#include "backends/ort/values.hpp"

#include "core/shape.hpp"

namespace whereon::backends::ort {
namespace {

// The runtime numbers the types as ONNX does up to float4; there it leaves out float8e8m0, and
// numbers that one after its 2-bit types.
constexpr int kOrtFloat8E8M0 = 26;

int to_ort_type(DType dtype) {
  if (dtype == DType::float8e8m0) return kOrtFloat8E8M0;
  const int number = static_cast<int>(dtype);
  return dtype == DType::uint2 || dtype == DType::int2 ? number - 1 : number;
}

DType from_ort_type(int type) {
  for (const DType dtype : {DType::float8e8m0, DType::uint2, DType::int2}) {
    if (to_ort_type(dtype) == type) return dtype;
  }
  return static_cast<DType>(type);
}

Owned<OrtValue> string_value(const Runtime& runtime, const Tensor& tensor) {
  const OrtApi& api = *runtime.api;
  auto value = runtime.make(api.ReleaseValue, api.CreateTensorAsOrtValue, runtime.allocator(),
                            tensor.shape().data(), tensor.shape().size(),
                            ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  std::size_t index = 0;
  for (const std::string& text : tensor.values<std::string>()) {
    // By length, so that a NUL inside the text survives.
    char* buffer = runtime.ask<char*>(api.GetResizedStringTensorElementBuffer, value.get(), index++,
                                      text.size());
    text.copy(buffer, text.size());
  }
  return value;
}

Tensor string_tensor(const Runtime& runtime, const OrtValue* value, Shape shape) {
  Tensor tensor(DType::string, std::move(shape));
  std::size_t index = 0;
  for (std::string& text : tensor.mutable_values<std::string>()) {
    text.resize(runtime.ask<std::size_t>(runtime.api->GetStringTensorElementLength, value, index));
    runtime.check(runtime.api->GetStringTensorElement(value, text.size(), index++, text.data()));
  }
  return tensor;
}

DType read_type_and_shape(const Runtime& runtime, const OrtValue* value, Shape& shape) {
  const OrtApi& api = *runtime.api;
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  std::size_t rank = 0;
  if (runtime.api_version >= 24) {  // allocates nothing
    const std::int64_t* sizes = nullptr;
    runtime.check(api.GetTensorElementTypeAndShapeDataReference(value, &type, &sizes, &rank));
    shape.assign(sizes, sizes + rank);
  } else {
    const auto info =
        runtime.make(api.ReleaseTensorTypeAndShapeInfo, api.GetTensorTypeAndShape, value);
    runtime.check(api.GetTensorElementType(info.get(), &type));
    runtime.check(api.GetDimensionsCount(info.get(), &rank));
    shape.resize(rank);
    runtime.check(api.GetDimensions(info.get(), shape.data(), rank));
  }
  return from_ort_type(type);
}

}  // namespace

ONNXTensorElementDataType type_number(DType dtype) {
  return static_cast<ONNXTensorElementDataType>(to_ort_type(dtype));
}

Owned<OrtValue> to_value(const Runtime& runtime, const Tensor& tensor,
                         const OrtMemoryInfo* memory) {
  if (tensor.dtype() == DType::string) return string_value(runtime, tensor);
  return runtime.make(runtime.api->ReleaseValue, runtime.api->CreateTensorWithDataAsOrtValue,
                      memory, const_cast<void*>(tensor.data()), tensor.size_bytes(),
                      tensor.shape().data(), tensor.shape().size(), type_number(tensor.dtype()));
}

Tensor to_tensor(const Runtime& runtime, Owned<OrtValue> value) {
  Shape shape;
  const DType dtype = read_type_and_shape(runtime, value.get(), shape);
  if (dtype == DType::string) return string_tensor(runtime, value.get(), std::move(shape));
  void* data = runtime.ask<void*>(runtime.api->GetTensorMutableData, value.get());
  const std::size_t bytes = storage_bytes(dtype, element_count(shape).value_or(0));
  return Tensor::borrow(dtype, std::move(shape), data, bytes, std::move(value));
}

}  // namespace whereon::backends::ort
