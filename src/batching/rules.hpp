#pragma once

#include "batching/proof.hpp"
#include "batching/values.hpp"
#include "model/nodes.hpp"

// For each operator, what is known of its outputs from what is known of its inputs. A rule throws
// `Unproven` unless each row's result depends on that row alone, and each real token's result on no
// masked token at the row's end.
namespace whereon::batching {

/// One node, with its inputs.
struct Step {
  const model::Node& node;
  const model::Nodes& model;
  std::int64_t opset;
  /// Null for one that is left out.
  std::vector<const Value*> inputs;
  /// The guess that is being proven, to which the rules add what they find out about the tokens.
  Layout& layout;

  bool has(std::size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
  const Value& operator[](std::size_t input) const;
  /// An input in newer opsets, and an attribute in older ones.
  std::optional<std::vector<std::int64_t>> list(std::size_t input,
                                                std::string_view attribute) const;
  /// Throws unless the inputs from this one on are the same for every row.
  void expect_shared_from(std::size_t input) const;
  /// For an axis that is summed up or the like: fixed, or with tokens that `is_hidden`.
  void expect_harmless(const Axis& axis, bool is_hidden) const;
};

/// Counts a negative one from the end.
std::size_t axis_in(std::size_t rank, std::int64_t axis);

struct Rule {
  /// With spaces between them.
  std::string_view operators;
  /// The last of the values stands for any further outputs.
  std::vector<Value> (*apply)(const Step&);
};
using Rules = std::vector<Rule>;

/// The operators that work element by element, that move elements, and that combine them.
Rules elementwise_rules();
Rules moving_rules();
Rules layer_rules();

}  // namespace whereon::batching
