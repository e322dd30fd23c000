#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <whereon/model.hpp>

#include "core/protobuf.hpp"

namespace whereon::model {

struct Header {
  ModelInfo info;
  bool has_graph = false;
  /// The least size that each external file must have.
  std::map<std::string, std::uint64_t> external_sizes;
};

/// Reads an ONNX ModelProto, skipping the weights. Throws `protobuf::Malformed`.
Header read_header(protobuf::Source& source);

}  // namespace whereon::model
