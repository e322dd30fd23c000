#include "backends/openvino/limits.hpp"

#include <limits>

#include "backends/flaws.hpp"
#include "backends/openvino/fusions.hpp"
#include "backends/openvino/integers.hpp"
#include "backends/openvino/values.hpp"
#include "model/building.hpp"

namespace whereon::backends::openvino {
namespace {

using model::Fact;
using model::Facts;
using model::Origin;
using Onnx = model::Node;

bool resizes_otherwise(const Onnx& node, const Facts& /*facts*/) {
  return node.integer("antialias") != 0 || node.integer("exclude_outside") != 0 ||
         node.text("keep_aspect_ratio_policy").starts_with("not_");
}

// It keeps a last window that holds only padding, and counts what lies beyond the padding.
bool pools_past_the_end(const Onnx& node, const Facts& /*facts*/) {
  if (node.integer("ceil_mode") == 0) return false;
  const auto kernel = node.integers("kernel_shape");
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const std::int64_t pad = node.nth("pads", kernel.size() + i, 0);
    if (node.op == "MaxPool" && node.nth("strides", i, 1) > kernel[i] - pad) return true;
    if (node.integer("count_include_pad") != 0 && node.nth("strides", i, 1) > 1) return true;
  }
  return false;
}

// Where sizes are free, it pads a transposed convolution not at all.
bool pads_by_itself(const Onnx& node, const Facts& /*facts*/) {
  return node.text("auto_pad").starts_with("SAME") && node.find("output_shape") == nullptr;
}

void spell_out_pads(Onnx& node, Mender& m) {
  Shape kernel = node.integers("kernel_shape");
  if (const auto weights = m.facts()[node.input(1)].shape; weights && weights->size() > 2)
    kernel.assign(weights->begin() + 2, weights->end());
  if (kernel.empty())
    throw Refusal(
        strf("OpenVINO would pad ConvTranspose wrongly without kernel_shape ({})", place_of(node)));
  Shape pads(2 * kernel.size());
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const std::int64_t reach = ((kernel[i] - 1) * node.nth("dilations", i, 1)) + 1;
    const std::int64_t total = std::max<std::int64_t>(
        0, reach + node.nth("output_padding", i, 0) - node.nth("strides", i, 1));
    pads[i] = node.text("auto_pad") == "SAME_UPPER" ? total / 2 : total - (total / 2);
    pads[kernel.size() + i] = total - pads[i];
  }
  std::erase_if(node.attributes,
                [](const auto& each) { return each.name == "auto_pad" || each.name == "pads"; });
  node.attributes.push_back(model::list_attribute("pads", pads));
}

bool orders_ties(const Onnx& node, const Facts& facts) {
  const Fact k = facts[node.input(1)];
  const bool takes_one =
      node.input(1).empty() ? node.integer("k") == 1 : k.origin == Origin::constants && k.most == 1;
  return facts.is_used(node.output(1)) && !takes_one;
}

// The model computes the scale from the very values, which puts many of them half-way.
bool quantises_by_own_scale(const Onnx& node, const Facts& facts) {
  return facts[node.input(1)].origin != Origin::constants && !facts.is_input(node.input(1));
}

// As a broadcast: [a, b] becomes [1, a, 1, b], grows to [r, a, s, b], and ends as [r * a, s * b].
void tile_by_expanding(Onnx& node, Mender& m) {
  const std::string shape = m.op("Shape", {node.input(0)});
  const auto before_sizes = [&](const std::string& values) {
    const std::string pairs =
        m.op("Concat", {m.unsqueeze(values, 1), m.unsqueeze(shape, 1)}, "axis", 1);
    return m.op("Reshape", {pairs, m.list({-1})});
  };
  const auto reshape = [&](const std::string& value, const std::string& sizes) {
    return m.op("Reshape", {value, sizes}, "allowzero", 1);
  };
  const std::string ones = m.op("Expand", {m.list({1}), m.op("Shape", {shape})});
  const std::string grown =
      m.op("Expand", {reshape(node.input(0), before_sizes(ones)), before_sizes(node.input(1))});
  m.replace(node, {reshape(grown, m.op("Mul", {node.input(1), shape}))});
}

// It drops a box whose overlap equals the threshold.
void raise_threshold(Onnx& node, Mender& m) {
  node.inputs.resize(std::max<std::size_t>(node.inputs.size(), 4));
  const std::string given = node.inputs[3].empty() ? m.scalar(0.0F) : node.inputs[3];
  const std::string next = m.scalar(1 + std::numeric_limits<float>::epsilon());
  node.inputs[3] =
      m.op("Max", {m.op("Mul", {given, next}), m.scalar(std::numeric_limits<float>::min())});
}

bool may_cut_anything(const Onnx& node, const Facts& facts) {
  return facts[node.input(1)].origin == Origin::inputs ||
         std::ranges::any_of(node.integers("pads"), [](std::int64_t each) { return each < 0; });
}

// It would write past its buffer.
void guard_cuts(Onnx& node, Mender& m) {
  const std::string zero = m.scalar<std::int64_t>(0);
  const std::string cuts = m.op("Reshape", {m.op("Min", {node.input(1), zero}), m.list({2, -1})});
  std::string left = m.op("Shape", {node.input(0)});
  if (!node.input(3).empty()) left = m.op("Gather", {left, node.input(3)});
  for (const std::int64_t side : {0, 1})
    left = m.op("Add", {left, m.op("Gather", {cuts, m.scalar(side)})});
  const std::string is_too_much = m.op("Less", {m.reduce("ReduceMin", left), zero});
  m.guard(is_too_much,
          Refusal(strf("OpenVINO cannot let Pad remove more than there is ({})", place_of(node))));
  node.inputs[1] = m.op("Where", {is_too_much, zero, node.input(1)});
}

// It takes an output of the model that a subgraph reads for an output of that subgraph.
void read_outputs_by_other_names(Onnx& node, Mender& m) {
  for (model::Attribute& each : node.attributes) {
    if (!each.body) continue;
    for (Onnx& inner : each.body->nodes) {
      for (std::string& input : inner.inputs) {
        if (m.facts().is_output(input)) input = m.op("Identity", {input});
      }
      read_outputs_by_other_names(inner, m);
    }
  }
}

// It gives the memory of an If's results to later nodes too early, unless they are outputs.
void keep_results(Onnx& node, Mender& m) {
  for (const std::string& output : node.outputs) {
    if (m.facts().is_used(output)) m.expose(output);
  }
}

Flaws flaws_in_any_precision() {
  return {
      // Its normal numbers spread too far, and two nodes draw the same ones.
      {"Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"},
      {"Resize", "with antialias=1, exclude_outside=1 or a kept aspect ratio", resizes_otherwise},
      {"RoiAlign", "with mode=max",
       [](const Onnx& node, const Facts&) { return node.text("mode") == "max"; }},
      {"LSTM", "with peepholes",
       [](const Onnx& node, const Facts&) { return !node.input(7).empty(); }},
      {"Unique", "with sorted=0",
       [](const Onnx& node, const Facts&) { return node.integer("sorted", 1) == 0; }},
      {"AveragePool MaxPool", "with ceil_mode=1", pools_past_the_end},
      {"ConvTranspose", {}, pads_by_itself, spell_out_pads},
      {"TopK", "with the indices of equal values", orders_ties},
      {"QuantizeLinear", "with a computed scale", quantises_by_own_scale},
      {"Pad", "with negative pads", may_cut_anything},
      {"Pad",
       {},
       [](const Onnx& node, const Facts& facts) { return facts[node.input(1)].least < 0; },
       guard_cuts},
      {"Tile",
       {},
       [](const Onnx& node, const Facts& facts) {
         return facts[node.input(1)].origin != Origin::constants;
       },
       tile_by_expanding},
      {"If", "inside a subgraph",
       [](const Onnx& node, const Facts& facts) { return facts.is_in_a_subgraph(node); }},
      {"If", {}, nullptr, keep_results},
      {"If Loop Scan",
       {},
       [](const Onnx& node, const Facts& facts) { return !facts.is_in_a_subgraph(node); },
       read_outputs_by_other_names},
      {"NonMaxSuppression", {}, nullptr, raise_threshold},
  };
}

bool has_rounded_shape(const Onnx& node, const Facts& facts) {
  const bool takes_only_sizes = node.is("ConstantOfShape Range");
  return std::ranges::any_of(
      node.inputs.begin() + (takes_only_sizes || node.inputs.empty() ? 0 : 1), node.inputs.end(),
      [&](const std::string& input) {
        return facts[input].follows_a_layer && (takes_only_sizes || facts[input].is_integer());
      });
}

bool is_exact_float(const Fact& fact) {
  return is_floating(fact.dtype) && fact.origin != Origin::constants && !fact.follows_a_layer;
}

// OpenVINO keeps float32 between a model's last layers and its outputs, and a guard is an output.
void keep_in_float32(Onnx& node, Mender& m) {
  const bool is_a_size = node.is("Resize Upsample");
  if (node.op.starts_with("Cast") && !m.facts()[node.output(0)].is_integer()) return;
  const auto inputs = std::span(node.inputs).subspan(is_a_size && !node.inputs.empty() ? 1 : 0);
  const auto is_exact = [&](const std::string& input) { return is_exact_float(m.facts()[input]); };
  if (std::ranges::none_of(inputs, is_exact)) return;
  if (is_a_size) {
    for (const std::string& input : inputs) {
      if (is_exact(input)) m.tap(input);
    }
    return;
  }
  const std::string result = m.like(node, node.inputs);
  m.tap(result);
  m.replace(node, {result});
}

// Positions times frequencies, as rotary embeddings write it, is no layer.
void multiply_by_elements(Onnx& node, Mender& m) {
  const std::string products =
      m.op("Mul", {m.unsqueeze(node.input(0), -1), m.unsqueeze(node.input(1), -3)});
  const std::string sums = m.reduce("ReduceSum", products, -2);
  m.replace(node, {m.op("Reshape", {sums, m.op("Shape", {m.like(node, node.inputs)})})});
}

Flaws flaws_in_lower_precision() {
  return {
      {"ConstantOfShape Expand Pad Range Reshape Resize Slice Split Tile",
       "with sizes that come from rounded numbers", has_rounded_shape},
      {"MatMul",
       {},
       [](const Onnx& node, const Facts& facts) { return facts.makes_angles(node); },
       multiply_by_elements},
      {"Cast CastLike Ceil Cos Equal Floor Greater GreaterOrEqual Less LessOrEqual Mod Range "
       "Resize Round Sin Tan Upsample",
       {},
       nullptr,
       keep_in_float32},
  };
}

void expect_types(const ModelInfo& model, const Tuning& tuning) {
  bool has_doubles =
      model.weight_bytes.contains(DType::float64) || model.casts.contains(DType::float64);
  for (const auto* values : {&model.inputs, &model.outputs}) {
    for (const ValueInfo& value : *values) {
      type_of(value);
      const auto is_empty = [](const Dimension& each) { return each.size == 0; };
      if (value.shape && std::ranges::any_of(*value.shape, is_empty) &&
          model.ops.contains("MatMul"))
        throw Refusal(strf("{} is always empty, which can crash OpenVINO", quote(value.name)));
      has_doubles = has_doubles || value.dtype == DType::float64;
    }
  }
  if (has_doubles && !tuning.precision)
    throw Refusal("the model uses float64, which OpenVINO would compute in float32");
}

}  // namespace

Mended mend_model(const model::ModelFile& file, const Tuning& tuning, bool is_lowered) {
  expect_onnx(file.info());
  expect_types(file.info(), tuning);
  Flaws flaws = integer_flaws();
  if (is_lowered) append(flaws, flaws_in_lower_precision());
  append(flaws, flaws_in_any_precision());
  append(flaws, fusion_flaws());
  append(flaws, flaws::common());
  return {file, "OpenVINO", flaws};
}

}  // namespace whereon::backends::openvino
