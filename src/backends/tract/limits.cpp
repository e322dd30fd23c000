#include "backends/tract/limits.hpp"

#include "backends/flaws.hpp"
#include "core/text.hpp"

namespace whereon::backends::tract {
namespace {

// It takes the logarithm of probabilities that have already become 0.
void log_softmax_by_steps(model::Node& node, Mender& m) {
  if (m.opset < 13) return;
  const std::int64_t axis = node.integer("axis", -1);
  const std::string shifted =
      m.op("Sub", {node.input(0), m.reduce("ReduceMax", node.input(0), axis)});
  const std::string total = m.reduce("ReduceSum", m.op("Exp", {shifted}), axis);
  m.replace(node, {m.op("Sub", {shifted, m.op("Log", {total})})});
}

// It moves a stride in front of the nodes before it, even across a softmax along that axis, or
// into a convolution that then starts elsewhere. It stops at a value that has another use.
bool has_gaps(const model::Node& node, const model::Facts& facts) {
  const model::Fact input = facts[node.input(0)];
  if (input.maker.empty() || input.origin < model::Origin::counts) return false;
  if (node.op == "Slice") {
    const model::Fact steps = facts[node.input(4)];
    return steps.origin != model::Origin::constants || steps.extent() > 1;
  }
  const auto strides = node.integers("strides");
  for (std::size_t i = 0; i < strides.size(); ++i) {
    const bool reads_few = node.nth("kernel_shape", i, 1) == 1 || node.nth("dilations", i, 1) > 1;
    if (reads_few && strides[i] > 1) return true;
  }
  return false;
}

void hold_the_input(model::Node& node, Mender& m) {
  m.tap(m.reduce("ReduceMax", m.cast(node.input(0), DType::float32)));
}

// It joins such a constant with a convolution as if it stood on the right.
bool starts_with_channels(const model::Node& node, const model::Facts& facts) {
  const model::Fact left = facts[node.input(0)];
  return left.origin == model::Origin::constants && is_floating(left.dtype) &&
         left.shape != Shape() && facts[node.input(1)].follows_a_layer;
}

void put_channels_last(model::Node& node, Mender& m) {
  const bool divides = node.op == "Div";
  const std::string inverse = m.op(divides ? "Reciprocal" : "Neg", {node.input(1)});
  m.replace(node, {m.op(divides ? "Mul" : "Add", {inverse, node.input(0)})});
}

// It would end the process.
bool cuts(const model::Node& node, const model::Facts& facts) {
  const model::Fact pads = facts[node.input(1)];
  return (pads.origin == model::Origin::constants && pads.least < 0) ||
         std::ranges::any_of(node.integers("pads"), [](std::int64_t each) { return each < 0; });
}

bool may_cut(const model::Node& node, const model::Facts& facts) {
  return facts[node.input(1)].least < 0;
}

void guard_cuts(model::Node& node, Mender& m) {
  const std::string pads = m.cast(node.input(1), DType::float64);
  m.guard(m.op("Less", {pads, m.scalar(0.0)}),
          Refusal(strf("tract cannot compute Pad with negative pads ({})", place_of(node))));
  node.inputs[1] = m.cast(m.op("Max", {pads, m.scalar(0.0)}), DType::int64);
}

// An index beyond the depth would end the process too.
void guard_depth(model::Node& node, Mender& m) {
  const std::string index = m.cast(node.input(0), DType::float64);
  const std::string depth = m.cast(node.input(1), DType::float64);
  const std::string is_outside = m.op("Or", {m.op("Less", {index, m.op("Neg", {depth})}),
                                             m.op("Not", {m.op("Less", {index, depth})})});
  m.guard(is_outside,
          Refusal(strf("tract cannot give OneHot an index beyond its depth ({})", place_of(node))));
  node.inputs[0] = m.cast(m.op("Where", {is_outside, m.scalar(0.0), index}), DType::int32);
}

bool aligns_by_scales(const model::Node& node, const model::Facts& /*facts*/) {
  return node.text("coordinate_transformation_mode") == "align_corners" && node.input(3).empty();
}

// It aligns the corners with the size after rounding.
void guard_fractions(model::Node& node, Mender& m) {
  const std::string sizes =
      m.op("Mul", {m.cast(m.op("Shape", {node.input(0)}), DType::float32), node.input(2)});
  m.guard(m.op("Less", {m.op("Floor", {sizes}), sizes}),
          Refusal(strf("tract cannot align the corners of a size with a fraction ({})",
                       place_of(node))));
}

bool runs_backwards(const model::Node& node, const model::Facts& facts) {
  const bool gives_last_state = facts.is_used(node.output(1)) || facts.is_used(node.output(2));
  return gives_last_state && contains(Names{"reverse", "bidirectional"}, node.text("direction"));
}

}  // namespace

Flaws tracts_flaws() {
  using model::Facts;
  using model::Node;
  Flaws all{
      {"BitShift", "of signed integers",
       [](const Node& node, const Facts& facts) {
         return to_string(facts[node.input(0)].dtype).starts_with("int");
       }},
      {"Attention", "with is_causal=1 and a past",
       [](const Node& node, const Facts&) {
         return node.integer("is_causal") != 0 && !node.input(4).empty();
       }},
      {"GRU LSTM RNN", "with the last state of a reversed sequence", runs_backwards},
      {"GRU LSTM RNN", "with layout=1",
       [](const Node& node, const Facts&) { return node.integer("layout") != 0; }},
      {"OneHot", {}, nullptr, guard_depth},
      {"Resize", {}, aligns_by_scales, guard_fractions},
      {"GRU", "with a bias and linear_before_reset=0",
       [](const Node& node, const Facts&) {
         return !node.input(3).empty() && node.integer("linear_before_reset") == 0;
       }},
      {"Celu", "with alpha",
       [](const Node& node, const Facts&) { return !node.attributes.empty(); }},
      {"Pad", "with negative pads", cuts},
      {"Pad", {}, may_cut, guard_cuts},
      {"Conv ConvInteger QLinearConv Slice", {}, has_gaps, hold_the_input},
      {"Div Sub", {}, starts_with_channels, put_channels_last},
      flaws::float16_steps("Add Cast Conv Div Exp Identity InstanceNormalization LRN Log "
                           "LogSoftmax MatMul Mul ReduceLogSumExp ReduceSum Sigmoid Softmax "
                           "Sub Where"),
      {"LogSoftmax", {}, nullptr, log_softmax_by_steps},
  };
  append(all, flaws::common());
  return all;
}

}  // namespace whereon::backends::tract
