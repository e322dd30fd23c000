#pragma once

#include "model/nodes.hpp"

// Writes ONNX: the small models that whereon makes up, and the nodes that it adds to a user's.
namespace whereon::model {

struct NewGraph {
  /// One without a name is named after its first output.
  std::vector<Node> nodes{};
  std::vector<ValueInfo> inputs{};
  std::vector<ValueInfo> outputs{};
  std::vector<NamedTensor> weights{};
  std::string name = "whereon";
  std::string description{};
};

struct About {
  std::int64_t opset = 13;
  std::string producer{};
  std::string domain{};
  std::int64_t version = 0;
  std::string description{};
  std::map<std::string, std::string> metadata{};
};

/// A ModelProto. Its inputs and outputs may be tensors, and sequences of them.
std::string build_model(const NewGraph& graph, const About& about = {});

/// A negative size is the free dimension "rows".
ValueInfo declared_tensor(std::string name, const Shape& shape, DType dtype = DType::float32);

Attribute integer_attribute(std::string name, std::int64_t value);
Attribute list_attribute(std::string name, const std::vector<std::int64_t>& values);
Attribute tensor_attribute(std::string name, const Tensor& value);
Attribute graph_attribute(std::string name, const NewGraph& graph);

Node cast_node(std::string input, DType dtype, std::string output);

/// A model with these inputs and outputs, and no weights. It answers questions about them, but
/// cannot compute. An output is made from a tensor of unknown shape, and so keeps the declared one.
std::string build_outline(NewGraph graph, About about);

}  // namespace whereon::model
