#pragma once

#include <string_view>

#include <whereon/tensor.hpp>

#include "core/files.hpp"

// ONNX's TensorProto: its test data, its weights, and the tensors of a case.
namespace whereon {

/// Throws an `input` error.
NamedTensor read_pb(std::string_view bytes);
void write_pb(const NamedTensor& item, const Write& write);
std::string encode_pb(const NamedTensor& item);

inline std::string_view raw_bytes(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.size_bytes()};
}

}  // namespace whereon
