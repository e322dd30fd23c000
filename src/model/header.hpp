#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <whereon/model.hpp>
#include "core/protobuf.hpp"

namespace whereon::model {

struct Header {
  ModelInfo info;
  bool has_graph = false;
  /// The names of the main graph's weights.
  std::set<std::string> weights;
  /// The least size that each external file must have.
  std::map<std::string, std::uint64_t> external_sizes;
};

/// A TensorProto without its values.
struct Weight {
  std::string name;
  DType dtype = DType::undefined;
  std::vector<std::int64_t> shape;
  std::uint64_t bytes = 0;
  /// Where its values are, if in another file.
  std::optional<std::string> location;
  std::uint64_t offset = 0;
};

enum class Proto : std::uint8_t { model, function, graph, node, attribute, sparse, tensor };

/// What that field of such a message holds, if a weight can be in it.
std::optional<Proto> way_to_weights(Proto from, std::uint64_t field);

// These throw `Malformed`.

/// Reads a model in either format, skipping the weights.
Header read_header(Source& source);
Weight read_weight(protobuf::Reader tensor);
ValueInfo read_value(const protobuf::Reader& fields);
/// "ai.onnx" for ONNX's own.
std::string domain_of(const protobuf::Reader& opset);

/// ONNX Runtime's own format.
bool is_ort_format(Source& source);
Header read_ort_header(Source& source);

/// The bytes that a weight takes; none for strings.
std::uint64_t weight_size(const std::string& name, DType dtype,
                          std::span<const std::int64_t> shape);

struct Identity {
  /// As in "a Git LFS pointer".
  std::string_view what;
  std::string_view hint;
};

/// What a file that is no ONNX model is instead, judged by its first bytes.
std::optional<Identity> identify(std::string_view start);

}  // namespace whereon::model
