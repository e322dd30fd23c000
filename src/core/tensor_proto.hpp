#pragma once

#include <string_view>

#include <whereon/tensor.hpp>

#include "core/files.hpp"

// ONNX's TensorProto: its test data, and the way in which tensors reach a child process.
namespace whereon {

/// Throws an `input` error.
NamedTensor read_pb(std::string_view bytes);
void write_pb(const NamedTensor& item, const Write& write);

inline std::string_view raw_bytes(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.size_bytes()};
}

}  // namespace whereon
