#include "table/tensors.hpp"

#include <cstring>

#include "backends/ort/values.hpp"

namespace whereon::table {
namespace {

// The runtime frees a value's memory through this.
struct Holder : OrtAllocator {
  Holder(const OrtMemoryInfo* its_memory, Tensor its_tensor)
      : OrtAllocator{}, memory(its_memory), tensor(std::move(its_tensor)) {
    version = ort::kOldestApi;
    Free = [](OrtAllocator* self, void* /*data*/) { delete static_cast<Holder*>(self); };
    Info = [](const OrtAllocator* self) { return static_cast<const Holder*>(self)->memory; };
  }

  const OrtMemoryInfo* memory;
  Tensor tensor;
};

}  // namespace

std::optional<Tensor> view_of(const ort::Runtime& runtime, const OrtValue* value) {
  const OrtApi& api = *runtime.api;
  if (runtime.ask<int>(api.IsTensor, value) == 0 || runtime.ask<int>(api.HasValue, value) == 0)
    return std::nullopt;
  OrtMemoryInfoDeviceType device = OrtMemoryInfoDeviceType_CPU;
  api.MemoryInfoGetDeviceType(runtime.ask<const OrtMemoryInfo*>(api.GetTensorMemoryInfo, value),
                              &device);
  if (device != OrtMemoryInfoDeviceType_CPU) return std::nullopt;
  return ort::to_tensor(runtime, {const_cast<OrtValue*>(value), [](OrtValue* /*lent*/) {}});
}

Owned<OrtValue> value_holding(const ort::Runtime& runtime, Tensor tensor) {
  if (tensor.dtype() == DType::string) return ort::to_value(runtime, tensor, nullptr);
  const OrtApi& api = *runtime.api;
  OrtAllocator* allocator = runtime.allocator();
  const Shape shape = tensor.shape();
  const std::size_t size = tensor.size_bytes();
  const auto type = ort::type_number(tensor.dtype());
  if (runtime.api_version < 22 || size == 0 || !tensor.writable()) {
    auto copy = runtime.make(api.ReleaseValue, api.CreateTensorAsOrtValue, allocator, shape.data(),
                             shape.size(), type);
    void* data = runtime.ask<void*>(api.GetTensorMutableData, copy.get());
    if (size != 0) std::memcpy(data, tensor.data(), size);
    return copy;
  }
  auto holder = std::make_unique<Holder>(allocator->Info(allocator), std::move(tensor));
  auto value =
      runtime.make(api.ReleaseValue, api.CreateTensorWithDataAndDeleterAsOrtValue, holder.get(),
                   holder->tensor.mutable_data(), size, shape.data(), shape.size(), type);
  std::ignore = holder.release();
  return value;
}

}  // namespace whereon::table
