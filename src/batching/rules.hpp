#pragma once

#include <map>

#include "batching/values.hpp"
#include "model/nodes.hpp"

// For each operator, what is known of its outputs from what is known of its inputs. A rule throws
// `Unproven` unless each row's result depends on that row alone, and each real token's result on no
// masked token at the row's end.
namespace whereon::batching {

/// What the rules find out about the model's tokens along the way.
struct Findings {
  /// A token's result depends on how many come before it, masked or not.
  bool counts_positions = false;
  /// The model picks some of the first so many tokens by their position.
  std::int64_t picked_tokens = 0;
  /// The mask has kept tokens out of a sum, a maximum or a softmax.
  bool uses_mask = false;
};

/// One node, with its inputs.
struct Step {
  const model::Node& node;
  const model::Nodes& model;
  std::int64_t opset;
  /// Null for one that is left out.
  std::vector<const Value*> inputs;
  Findings& findings;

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

/// The last of the values stands for any further outputs.
using Rule = std::vector<Value> (*)(const Step&);
using Rules = std::map<std::string_view, Rule>;

/// The operators that work element by element, that move elements, and that combine them.
void add_elementwise_rules(Rules& rules);
void add_moving_rules(Rules& rules);
void add_layer_rules(Rules& rules);

/// `operators` has spaces between the names.
void add_rule(Rules& rules, std::string_view operators, Rule rule);

}  // namespace whereon::batching
