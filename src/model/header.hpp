#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <whereon/model.hpp>

#include "core/protobuf.hpp"

namespace whereon::model {

/// A node of the main graph that indexes one value by another.
struct Lookup {
  std::string data{};
  std::string indices{};
  /// Where `data` is a weight.
  std::vector<std::int64_t> weight_shape{};
  /// The first axis that is indexed.
  std::int64_t axis = 0;
  /// The last axis of the indices runs over several of the data's.
  bool by_tuples = false;
};

struct Header {
  ModelInfo info;
  bool has_graph = false;
  /// The least size that each external file must have.
  std::map<std::string, std::uint64_t> external_sizes;
  std::vector<Lookup> lookups;
};

/// Reads an ONNX ModelProto, skipping the weights. Throws `protobuf::Malformed`.
Header read_header(protobuf::Source& source);

}  // namespace whereon::model
