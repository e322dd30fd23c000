#pragma once

#include "model/nodes.hpp"

// What a graph shows of its values before it runs.
namespace whereon::model {

/// From the best known to the least.
enum class Origin : std::uint8_t {
  constants,
  /// The dimensions of tensors.
  sizes,
  /// Positions, truth values, sums of integers, and what is looked up in a table.
  counts,
  /// The numbers in the inputs, which can be anything.
  inputs,
};

struct Fact {
  DType dtype = DType::undefined;
  Origin origin = Origin::constants;
  /// It depends on a convolution or a product of matrices, which is where precision gets lowered.
  bool follows_a_layer = false;
  /// The range of the constant integers that flow into it, widened to include 0.
  double least = 0;
  double most = 0;

  /// The last layer before it multiplies by a matrix of weights.
  bool follows_a_product = false;
  /// The operator that made it, but for an Identity.
  std::string maker{};
  /// Of a weight or a Constant, also after a Cast or a DequantizeLinear.
  std::optional<Shape> shape{};
  /// It is such a value, and nodes of several kinds read it.
  bool is_tied = false;

  bool is_integer() const;
  double extent() const { return std::max(-least, most); }
};

/// The positions of the inputs that a node takes its values from, unlike its axes, shapes and
/// indices.
std::vector<std::size_t> operands_of(const Node& node);

/// Learns of each value in the order in which the graph computes them.
class Facts {
 public:
  explicit Facts(const Nodes& model);

  /// Before the nodes of the main graph, or of a subgraph of `owner`.
  void enter(const Body& body, const Node* owner = nullptr);
  /// After the node's subgraphs.
  void note(const Node& node);

  Fact operator[](const std::string& value) const;
  /// By a node, or as an output.
  bool is_used(const std::string& value) const { return used_.contains(value); }
  /// Whether nothing but these operators, which have spaces between them, use it. "output" stands
  /// for being one.
  bool feeds_only(const std::string& value, std::string_view operators) const;
  /// Of the main graph.
  bool is_input(const std::string& value) const;
  bool is_output(const std::string& value) const;
  bool is_in_a_subgraph(const Node& node) const { return inner_.contains(node.output(0)); }
  /// Whether the node multiplies positions by frequencies, for a sine or a cosine.
  bool makes_angles(const Node& node) const;
  /// Whether only a Max with a number from 0 up sees this reduction's result, and so cannot tell an
  /// infinity from the furthest finite number. That is how `derive` finds the range of a row.
  bool is_floored(const Node& node) const;

 private:
  void find_floors(const Body& body);
  bool has_unlike_uses(const std::string& value) const;
  Fact of_weight(const protobuf::Reader& tensor) const;
  Fact of_attribute(const Attribute& value) const;
  Fact of_operands(const Node& node) const;
  DType type_of(const Node& node, std::size_t output) const;

  const Nodes& model_;
  std::map<std::string, Fact> known_;
  /// Each use of a value, with the operator. A Gemm that transposes it counts as a Transpose.
  std::multimap<std::string, std::string> used_;
  std::set<std::string> inner_;
  std::set<std::string> angles_;
  /// For each such value, whether it is the low end that does not matter, or the high one.
  std::map<std::string, bool> floored_;
};

}  // namespace whereon::model
