#include "backends/indices.hpp"

#include "core/text.hpp"

namespace whereon::backends {
namespace {

// The sizes that the indices must stay below, in a shape that broadcasts to theirs.
std::string sizes_indexed_by(const model::Node& node, Mender& m) {
  const std::string shape = m.op("Shape", {node.input(0)});
  if (!node.op.ends_with("ND")) return m.op("Gather", {shape, m.scalar(node.integer("axis"))});
  const std::string first = m.list({node.integer("batch_dims")});
  const std::string count = m.op("Gather", {m.op("Shape", {node.input(1)}), m.list({-1})});
  return m.op("Slice", {shape, first, m.op("Add", {first, count})});
}

void guard_indices(model::Node& node, Mender& m) {
  const model::Fact fact = m.facts()[node.input(1)];
  const std::string sizes = sizes_indexed_by(node, m);
  // tract would take a cast to int64 for a dimension, and try to solve for it.
  const std::string index = m.cast(node.input(1), DType::float64);
  const std::string size = m.cast(sizes, DType::float64);
  const std::string is_outside = m.op("Or", {m.op("Less", {index, m.op("Neg", {size})}),
                                             m.op("Not", {m.op("Less", {index, size})})});
  Refusal refusal(strf("{} has an index that is out of range for {} ({})", quote(node.input(1)),
                       quote(node.input(0)), place_of(node)));
  refusal.blames_input = !fact.follows_a_layer;  // else rounding may be at fault
  m.guard(is_outside, refusal);

  const std::string given = m.cast(node.input(1), DType::int32);
  const std::string is_negative = m.op("Less", {index, m.scalar(0.0)});
  const std::string from_the_end = m.op("Add", {given, m.cast(sizes, DType::int32)});
  node.inputs.at(1) = m.op("Where", {is_outside, m.scalar<std::int32_t>(0),
                                     m.op("Where", {is_negative, from_the_end, given})});
}

// A constant index into a shape is checked at load, since ranks are known by then.
bool may_be_outside(const model::Node& node, const model::Facts& facts) {
  return facts[node.input(1)].origin != model::Origin::constants ||
         facts[node.input(0)].origin != model::Origin::sizes;
}

}  // namespace

Flaw unchecked_indices() {
  return {"Gather GatherElements GatherND Scatter ScatterElements ScatterND",
          {},
          may_be_outside,
          guard_indices};
}

}  // namespace whereon::backends
