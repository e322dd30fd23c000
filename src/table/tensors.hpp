#pragma once

#include "table/table.hpp"

// The program's values as tensors, and results as values that the program releases.
namespace whereon::table {

/// Valid as long as the value. Empty unless that is a dense tensor on the CPU.
std::optional<Tensor> view_of(const ort::Runtime& runtime, const OrtValue* value);

/// It keeps the tensor's memory. Strings are copied, as is everything before ONNX Runtime 1.22.
Owned<OrtValue> value_holding(const ort::Runtime& runtime, Tensor tensor);

}  // namespace whereon::table
