#pragma once

#include <memory>
#include <optional>
#include "backends/ort/runtime.hpp"

// Tensors to and from the runtime's values. Only strings, and the tensors in sequences and maps,
// are copied.
namespace whereon::backends::ort {

ONNXTensorElementDataType type_number(DType dtype);

/// A value over the tensor's memory, which `memory` describes.
Owned<OrtValue> to_value(const Runtime& runtime, const Tensor& tensor, const OrtMemoryInfo* memory);

/// A tensor that keeps the value, and so its memory, alive.
Tensor to_tensor(const Runtime& runtime, Owned<OrtValue> value);

/// `type` is the declared one, which alone can tell what an empty sequence is of.
Owned<OrtValue> to_composite_value(const Runtime& runtime, const Tensor& value,
                                   std::string_view type);

/// For a value of any kind.
Tensor from_any_value(const Runtime& runtime, Owned<OrtValue> value);

/// An accelerator's own memory. `info` is valid as long as the session.
struct DeviceMemory {
  Location location;
  std::shared_ptr<const OrtMemoryInfo> info;
};

/// The memory in which the session's first accelerator takes inputs or makes outputs; empty for
/// one that works in the CPU's.
std::optional<DeviceMemory> find_device_memory(const Runtime& runtime, const OrtSession* session,
                                               const Step& step);

Location location_of(const Runtime& runtime, const OrtMemoryInfo* memory);

}  // namespace whereon::backends::ort
