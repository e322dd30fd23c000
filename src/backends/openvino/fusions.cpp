#include "backends/openvino/fusions.hpp"

#include "model/building.hpp"

namespace whereon::backends::openvino {
namespace {

using model::Fact;
using model::Facts;

// It joins nothing across a value that is used twice.
std::string used_twice(const std::string& value, Mender& m) { return m.op("Max", {value, value}); }

// It moves an activation from after a MaxPool into the convolution before that, even one that
// falls somewhere, as SiLU and GELU do. A Relu never does, and leaves only values where none does.
bool may_lose_its_activation(const model::Node& node, const Facts& facts) {
  const Fact pooled = facts[node.input(0)];
  return pooled.follows_a_layer && is_floating(pooled.dtype) && !facts.is_used(node.output(1)) &&
         !facts.feeds_only(
             node.output(0),
             "AveragePool Conv Flatten GlobalAveragePool MaxPool QuantizeLinear Relu");
}

void part_from_users(model::Node& node, Mender& m) {
  m.replace(node, {used_twice(m.like(node, node.inputs), m)});
}

// After a product with four axes, it applies a constant for the second axis along the last one,
// if the two are equally long.
bool may_confuse_channels(const model::Node& node, const Facts& facts) {
  const auto is_for_channels = [&](const std::string& input) {
    const Fact fact = facts[input];
    return fact.origin == model::Origin::constants &&
           (!fact.shape || (fact.shape->size() >= 3 && fact.shape->end()[-3] > 1));
  };
  if (facts[node.input(0)].maker == "Gemm" && node.op == "BatchNormalization")
    return false;  // two axes
  return facts[node.output(0)].follows_a_product && is_floating(facts[node.output(0)].dtype) &&
         (node.op == "BatchNormalization" || std::ranges::any_of(node.inputs, is_for_channels));
}

void part_from_the_product(model::Node& node, Mender& m) {
  for (std::string& input : node.inputs) {
    if (m.facts()[input].follows_a_product) input = used_twice(input, m);
  }
}

std::size_t place_of_weights(const model::Node& node) { return node.op == "Transpose" ? 0 : 1; }

// It packs a weight once for all the layers that see it in the same shape, also transposed ones.
bool transposes_a_tied_square(const model::Node& node, const Facts& facts) {
  const Fact weights = facts[node.input(place_of_weights(node))];
  const Shape shape = weights.shape.value_or(Shape());
  return weights.is_tied && is_floating(weights.dtype) && shape.size() >= 2 &&
         shape[0] == shape[1] && (node.op != "Gemm" || node.integer("transB") != 0);
}

void copy_the_weights(model::Node& node, Mender& m) {
  std::string& weights = node.inputs.at(place_of_weights(node));
  weights = m.op("Neg", {m.op("Neg", {weights})});
}

// Where sizes are free, it takes a Pad for all of the padding.
bool pads_twice(const model::Node& node, const Facts& facts) {
  return node.text("auto_pad").starts_with("SAME") && facts[node.input(0)].maker == "Pad";
}

void part_from_the_pad(model::Node& node, Mender& m) {
  node.inputs[0] = used_twice(node.inputs[0], m);
}

// It moves the strides of a kernel of one element in front of the padding.
bool strides_over_padding(const model::Node& node, const Facts& facts) {
  const auto exceeds = [](const auto& numbers, std::int64_t bound) {
    return std::ranges::any_of(numbers, [=](std::int64_t each) { return each > bound; });
  };
  const Shape weights = facts[node.input(1)].shape.value_or(Shape());
  return exceeds(node.integers("strides"), 1) && !exceeds(node.integers("kernel_shape"), 1) &&
         (weights.size() < 3 || !exceeds(std::span(weights).subspan(2), 1)) &&
         (exceeds(node.integers("pads"), 0) || facts[node.input(0)].maker == "Pad");
}

void stride_afterwards(model::Node& node, Mender& m) {
  const model::Attribute strides = *node.find("strides");
  std::erase_if(node.attributes, [](const auto& each) { return each.name == "strides"; });
  const auto kernel = model::list_attribute("kernel_shape", Shape(strides.integers.size(), 1));
  m.replace(node, {m.add({"AveragePool", {m.like(node, node.inputs)}, {}, {kernel, strides}})});
}

}  // namespace

Flaws fusion_flaws() {
  return {
      {"MaxPool", {}, may_lose_its_activation, part_from_users},
      {"Add BatchNormalization Div Mul PRelu Sub", {}, may_confuse_channels, part_from_the_product},
      {"ConvTranspose Gemm Transpose", {}, transposes_a_tied_square, copy_the_weights},
      {"AveragePool Conv", {}, pads_twice, part_from_the_pad},
      {"Conv", {}, strides_over_padding, stride_afterwards},
  };
}

}  // namespace whereon::backends::openvino
