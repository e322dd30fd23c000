#pragma once

#include <whereon/tensor.hpp>

#include "core/protobuf.hpp"

// Named values of any kind as one protobuf message. Saved outputs hold these, so it is a format.
namespace whereon {

std::string encode_values(const Tensors& values);
/// Throws `Malformed`, or an `input` error.
Tensors decode_values(protobuf::Reader reader);

}  // namespace whereon
