#include "backends/flaws.hpp"

#include <limits>

#include "core/text.hpp"

namespace whereon::backends::flaws {
namespace {

using model::Facts;
using model::Node;

bool may_be_infinite(const Node& node, const Facts& facts) {
  const DType dtype = facts[node.input(0)].dtype;
  return (dtype == DType::float32 || dtype == DType::float16) && !facts.is_floored(node);
}

// The largest of nothing but -inf is taken to be the lowest finite number.
void keep_infinity(Node& node, Mender& m) {
  const bool is_max = node.op == "ReduceMax";
  const float infinity = std::numeric_limits<float>::infinity() * (is_max ? -1.0F : 1.0F);
  Mender::Values inputs = node.inputs;
  const std::string values = m.cast(inputs.at(0), DType::float32);
  const std::string is_infinite =
      m.op(is_max ? "Less" : "Greater",
           {values, m.scalar(std::numeric_limits<float>::max() * (is_max ? -1.0F : 1.0F))});
  inputs[0] = m.cast(m.op("Not", {is_infinite}), DType::float32);
  Node any = node;
  any.op = "ReduceMax";
  const std::string has_others = m.op("Greater", {m.like(any, inputs), m.scalar(0.0F)});
  const std::string extreme = m.cast(m.scalar(infinity), m.facts()[node.inputs[0]].dtype);
  m.replace(node, {m.op("Where", {has_others, m.like(node, node.inputs), extreme})});
}

// These runtimes divide by way of the reciprocal, which can cross a half. So this finds the nearest
// half, and adds what is left over. Each half of the divisor's bits gives an exact product.
std::string rounded_quotient(Mender& m, const std::string& value, const std::string& divisor) {
  const std::string shifted = m.op("Mul", {divisor, m.scalar(4097.0F)});
  const std::string high = m.op("Sub", {shifted, m.op("Sub", {shifted, divisor})});
  const std::string twice = m.op("Mul", {m.op("Div", {value, divisor}), m.scalar(2.0F)});
  const std::string near = m.op("Mul", {m.op("Round", {twice}), m.scalar(0.5F)});
  std::string left = value;
  for (const std::string& part : {high, m.op("Sub", {divisor, high})})
    left = m.op("Sub", {left, m.op("Mul", {near, part})});
  return m.op("Round", {m.op("Add", {near, m.op("Div", {left, divisor})})});
}

// A tensor of zeros gets the scale 0, and halves are rounded by chance.
void quantise_by_steps(Node& node, Mender& m) {
  const std::string x = node.input(0);
  const std::string zero = m.scalar(0.0F);
  const std::string top = m.scalar(255.0F);
  const auto clipped = [&](const std::string& value) {
    return m.op("Min", {m.op("Max", {value, zero}), top});
  };
  const std::string least = m.op("Min", {m.reduce("ReduceMin", x), zero});
  const std::string range = m.op("Sub", {m.op("Max", {m.reduce("ReduceMax", x), zero}), least});
  const std::string scale =
      m.op("Where", {m.op("Greater", {range, zero}), m.op("Div", {range, top}), m.scalar(1.0F)});
  const std::string point = clipped(rounded_quotient(m, m.op("Neg", {least}), scale));
  const std::string y = clipped(m.op("Add", {rounded_quotient(m, x, scale), point}));
  m.replace(node, {m.cast(y, DType::uint8), scale, m.cast(point, DType::uint8)});
}

void compute_in_float32(Node& node, Mender& m) {
  Mender::Values inputs = node.inputs;
  for (std::string& input : inputs) {
    if (m.facts()[input].dtype != DType::float16) continue;
    input = m.unrounded.contains(input) ? m.unrounded.at(input) : m.cast(input, DType::float32);
  }
  const std::string result = m.unrounded[node.output(0)] =
      node.op == "Cast" ? inputs[0] : m.like(node, inputs);
  m.replace(node, {m.cast(result, DType::float16)});
}

// The sizes that the indices must stay below, in a shape that broadcasts to theirs.
std::string sizes_indexed_by(const Node& node, Mender& m) {
  const std::string shape = m.op("Shape", {node.input(0)});
  if (!node.op.ends_with("ND")) return m.op("Gather", {shape, m.scalar(node.integer("axis"))});
  const std::string first = m.list({node.integer("batch_dims")});
  const std::string count = m.op("Gather", {m.op("Shape", {node.input(1)}), m.list({-1})});
  return m.op("Slice", {shape, first, m.op("Add", {first, count})});
}

// An index that is out of range is not refused, and would end the process in tract. Until the run
// ends, the runtime gets 0 in its place. It gets no negative index either.
void guard_indices(Node& node, Mender& m) {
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
bool may_be_outside(const Node& node, const Facts& facts) {
  return facts[node.input(1)].origin != model::Origin::constants ||
         facts[node.input(0)].origin != model::Origin::sizes;
}

bool has_a_window(const Node& node, const Facts& /*facts*/) {
  return node.integer("left_window_size", -1) != -1 || node.integer("right_window_size", -1) != -1;
}

}  // namespace

Flaws common() {
  return {
      {"Attention", "with a window", has_a_window},
      {"SpaceToDepth", "with mode=CRD",
       [](const Node& node, const Facts&) { return node.text("mode") == "CRD"; }},
      {"DynamicQuantizeLinear", {}, nullptr, quantise_by_steps},
      {"ReduceMax ReduceMin", {}, may_be_infinite, keep_infinity},
      {"Gather GatherElements GatherND Scatter ScatterElements ScatterND",
       {},
       may_be_outside,
       guard_indices},
  };
}

Flaw float16_steps(std::string_view operators) {
  const auto is_half = [](const Node& node, const Facts& facts) {
    return facts[node.output(0)].dtype == DType::float16 &&
           (node.op != "Cast" || facts[node.input(0)].dtype == DType::float16);
  };
  return {operators, {}, is_half, compute_in_float32};
}

}  // namespace whereon::backends::flaws
