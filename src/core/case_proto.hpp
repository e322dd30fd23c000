#pragma once

#include <whereon/tensor.hpp>

#include "core/protobuf.hpp"

// One run's inputs or outputs as bytes: in a recording, in saved outputs, and on the way to a child
// process. Where all are plain tensors, that is an ONNX SequenceProto of named tensors.
namespace whereon {

std::string encode_case(const Tensors& values);
/// Throws `Malformed`, or an `input` error.
Tensors decode_case(protobuf::Reader reader);

/// The sequence, map or missing value with these items.
Tensor composite_of(Tensor::Kind kind, std::vector<Tensor> items);

}  // namespace whereon
