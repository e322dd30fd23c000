#pragma once

#include "backends/ort/runtime.hpp"

// Tensors to and from the runtime's values. Only strings are copied.
namespace whereon::backends::ort {

/// A value over the tensor's memory, which `memory` describes.
Owned<OrtValue> to_value(const Runtime& runtime, const Tensor& tensor, const OrtMemoryInfo* memory);

/// A tensor that keeps the value, and so its memory, alive.
Tensor to_tensor(const Runtime& runtime, Owned<OrtValue> value);

}  // namespace whereon::backends::ort
