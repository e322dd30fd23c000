// The operators that combine the elements along some axes.
#include <utility>

#include "batching/rules.hpp"
#include "core/text.hpp"

namespace whereon::batching {
namespace {

const Axis& from_end(const Axes& axes, std::int64_t place) {
  return axes[axis_in(axes.size(), -place)];
}

void expect_fixed_from(const Axes& axes, std::size_t first) {
  for (std::size_t i = first; i < axes.size(); ++i) axes[i].expect_fixed();
}

void contract(const Step& step, const Axis& first, const Axis& second) {
  if (first != second) {
    first.expect_fixed();
    second.expect_fixed();
  }
  step.expect_harmless(first, is_zero(first.fill()) || is_zero(second.fill()));
}

Axes product(const Step& step, Axes left, Axes right) {
  if (left.empty() || right.empty() ||
      step.node.integer("transBatchA") + step.node.integer("transBatchB") != 0)
    throw Unproven(kNotFollowed);
  if (left.size() > 1 && step.node.integer("transA") != 0)
    std::iter_swap(left.end() - 1, left.end() - 2);
  if (right.size() > 1 && step.node.integer("transB") != 0)
    std::iter_swap(right.end() - 1, right.end() - 2);
  contract(step, left.back(), from_end(right, right.size() > 1 ? 2 : 1));
  const auto leading = [](const Axes& axes) {
    return Axes(axes.begin(), axes.end() - std::min<std::ptrdiff_t>(2, std::ssize(axes)));
  };
  Axes result = broadcast(leading(left), leading(right));
  if (left.size() > 1) result.push_back(from_end(left, 2));
  if (right.size() > 1) result.push_back(right.back());
  return without_fills(result);
}

// The further inputs are biases, scales and zero points.
std::vector<Value> matrix_product(const Step& step) {
  Axes axes = product(step, step[0].data(), step[step.node.op == "QLinearMatMul" ? 3 : 1].data());
  if (step.node.op == "QLinearMatMul") step.expect_shared_from(1);
  for (std::size_t i = 2; i < step.inputs.size() && step.node.op != "QLinearMatMul"; ++i) {
    if (!step.has(i)) continue;
    // A zero point of the left side's goes down its rows, and is not broadcast.
    if (step.node.op == "MatMulInteger" && i == 2 &&
        !std::ranges::all_of(step[i].data(), &Axis::is_one))
      throw Unproven(kNotFollowed);
    axes = without_fills(broadcast(axes, step[i].data()));
  }
  return {{axes}};
}

std::vector<Value> product_with_packed_weights(const Step& step) {
  step.expect_shared_from(1);
  return {{product(step, step[0].data(),
                   {Axis::fixed(step.node.integer("K")), Axis::fixed(step.node.integer("N"))})}};
}

std::vector<Value> einsum(const Step& step) {
  const std::string equation = replace_all(step.node.text("equation"), " ", "");
  const auto arrow = equation.find("->");
  if (arrow == std::string::npos || mentions(equation, ".")) throw Unproven(kNotFollowed);
  std::map<char, Axis> letters;
  std::size_t input = 0;
  for (const std::string_view operand :
       whereon::split(std::string_view(equation).substr(0, arrow), ',')) {
    const Axes& axes = step[input++].data();
    for (std::size_t i = 0; i < operand.size(); ++i) {
      Axis& known = letters[operand[i]];
      const bool is_hidden = is_zero(known.fill()) || is_zero(axes.at(i).fill());
      known = broadcast({known}, {axes[i]}).front();
      known.set_fill(is_hidden ? MaybeFill(Fill()) : std::nullopt);
    }
  }
  Axes result;
  for (const char letter : equation.substr(arrow + 2))
    result.push_back(std::exchange(letters[letter], {}));
  for (const auto& [letter, axis] : letters) step.expect_harmless(axis, is_zero(axis.fill()));
  return {{without_fills(result)}};
}

std::vector<Value> reduce(const Step& step) {
  const std::string& op = step.node.op;
  const Axes& axes = step[0].data();
  auto along = op.starts_with("Arg") ? std::vector{step.node.integer("axis")}
                                     : step.list(1, "axes").value_or(std::vector<std::int64_t>());
  const bool takes_all = along.empty() && step.node.integer("noop_with_empty_axes") == 0;
  const bool adds = step.node.is("ReduceL1 ReduceL2 ReduceSum ReduceSumSquare");
  const bool takes_largest = step.node.is("ReduceLogSumExp ReduceMax");
  Axes left;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const MaybeFill fill = axes[i].fill();
    if (takes_all ||
        std::ranges::any_of(along, [&](auto each) { return axis_in(axes.size(), each) == i; })) {
      step.expect_harmless(axes[i], adds ? is_zero(fill) : takes_largest && is_abyss(fill));
      if (step.node.integer("keepdims", 1) != 0) left.emplace_back();
    } else {
      left.emplace_back(axes[i]).set_fill(adds && is_zero(fill) ? fill : std::nullopt);
    }
  }
  const bool counts = op == "ReduceSum" && step[0].role == Value::Role::mask && left.size() == 1 &&
                      left[0].is_only(kRows);
  return {{left, std::nullopt, std::nullopt, step[0].is_integer || op.starts_with("Arg"),
           counts ? Value::Role::lengths : Value::Role::none}};
}

// Before opset 13 it works on all the axes from its own on.
std::vector<Value> softmax(const Step& step) {
  const Axes& given = step[0].data();
  const bool is_old = step.opset < 13;
  const std::size_t along = axis_in(given.size(), step.node.integer("axis", is_old ? 1 : -1));
  if (is_old) expect_fixed_from(given, along + 1);
  step.expect_harmless(given[along], is_abyss(given[along].fill()));
  Axes axes = without_fills(given);
  if (step.node.op == "Softmax") axes[along].set_fill(Fill());
  return {{axes}};
}

std::vector<Value> running_sum(const Step& step) {
  const Axes& axes = step[0].data();
  const Axis& axis = axes[axis_in(axes.size(), step[1].integers().at(0))];
  if (!axis.is_only(kTokens)) axis.expect_fixed();
  if (!axis.is_fixed() && !is_zero(axis.fill())) {
    // After a masked softmax, the values at masked tokens may depend on how many there are.
    if (step.node.integer("reverse") != 0 || step.layout.uses_mask) throw Unproven(kSeesPadding);
    step.layout.counts_positions = true;
  }
  return {{without_fills(axes), std::nullopt, std::nullopt, step[0].is_integer}};
}

std::vector<Value> normalise(const Step& step) {
  Axes axes;
  for (const Value* each : step.inputs) {
    if (each != nullptr) axes = without_fills(broadcast(axes, each->data()));
  }
  Axes statistics = axes;
  const std::size_t first = axis_in(axes.size(), step.node.integer("axis", -1));
  expect_fixed_from(axes, first);
  std::fill(statistics.begin() + static_cast<std::ptrdiff_t>(first), statistics.end(), Axis());
  return {{axes}, {statistics}, {statistics}, {axes}};
}

std::vector<Value> top(const Step& step) {
  step.expect_shared_from(1);
  Axes axes = without_fills(step[0].data());
  Axis& axis = axes[axis_in(axes.size(), step.node.integer("axis", -1))];
  axis.expect_fixed();
  axis = Axis::fixed(std::nullopt);
  return {{axes}};
}

// For an operator whose first axis lists samples, and whose other inputs are weights.
Axes samples_of(const Step& step) {
  step.expect_shared_from(1);
  expect_fixed_from(step[0].data(), 1);
  if (step[0].data().size() < 2 || step.node.integer("training_mode") != 0 ||
      (step.node.op == "BatchNormalization" && step.node.outputs.size() > 1))
    throw Unproven(kMixesRows);
  return without_fills(step[0].data());
}

std::vector<Value> same_samples(const Step& step) { return {{samples_of(step)}}; }

std::vector<Value> other_samples(const Step& step) {
  Axes axes = samples_of(step);
  const bool pools = step.node.op.starts_with("Global");
  std::fill(axes.begin() + (pools ? 2 : 1), axes.end(), pools ? Axis() : Axis::fixed(std::nullopt));
  return {{axes}};
}

std::vector<Value> window(const Step& step) {
  const model::Node& node = step.node;
  if (!node.output(1).empty()) throw Unproven("numbers the elements of the whole batch");
  Axes axes = samples_of(step);
  const Axes* weights =
      mentions(node.op, "Conv") ? &step[node.op == "QLinearConv" ? 3 : 1].shape() : nullptr;
  if (weights != nullptr) axes[1] = weights->at(0);
  const bool is_plain =
      node.integer("ceil_mode") == 0 && !node.text("auto_pad").starts_with("SAME");
  for (std::size_t i = 0; i + 2 < axes.size(); ++i) {
    const auto size = axes[i + 2].size();
    const auto kernel =
        weights != nullptr ? weights->at(i + 2).size() : node.nth("kernel_shape", i, 1);
    const std::int64_t padding = node.nth("pads", i, 0) + node.nth("pads", axes.size() - 2 + i, 0);
    const std::int64_t reach = (node.nth("dilations", i, 1) * (kernel.value_or(1) - 1)) + 1;
    const std::int64_t stride = std::max<std::int64_t>(node.nth("strides", i, 1), 1);
    axes[i + 2] = Axis::fixed(is_plain && size && kernel
                                  ? std::optional(((*size + padding - reach) / stride) + 1)
                                  : std::nullopt);
  }
  return {{axes}};
}

std::vector<Value> resize(const Step& step) {
  Axes axes = without_fills(step[0].data());
  expect_fixed_from(axes, 1);
  if (step.node.find("axes") != nullptr || step.node.find("keep_aspect_ratio_policy") != nullptr ||
      mentions(step.node.text("coordinate_transformation_mode"), "tf_"))
    throw Unproven(kNotFollowed);
  const Terms& wanted = step[step.inputs.size() - 1].elements();
  if (wanted.at(0) != (step.has(3) ? axes.at(0).term() : Term{1}) ||
      !std::all_of(wanted.begin() + 1, wanted.end(), std::mem_fn(&Term::is_fixed)))
    throw Unproven(kMixesRows);
  std::fill(axes.begin() + 1, axes.end(), Axis::fixed(std::nullopt));
  return {{axes}};
}

// Its input is [time, batch, features].
std::vector<Value> recurrent(const Step& step) {
  const Axes& axes = step[0].data();
  if (step.node.integer("layout") != 0 || axes.size() != 3) throw Unproven(kNotFollowed);
  if (axes[0].has(kRows)) throw Unproven("takes the first axis for time");
  axes[0].expect_fixed();
  axes[2].expect_fixed();
  for (std::size_t i = 1; i < step.inputs.size(); ++i) {
    const bool is_state = i == 5 || i == 6;
    if (step.has(i) && (i == 4     ? step[i].data() != Axes{axes[1]}
                        : is_state ? step[i].data().at(1) != axes[1]
                                   : !step[i].is_shared()))
      throw Unproven(kNotFollowed);
  }
  const Axis ways = Axis::fixed(step.node.text("direction") == "bidirectional" ? 2 : 1);
  const Axis hidden = Axis::fixed(step.node.integer("hidden_size"));
  return {{without_fills({axes[0], ways, axes[1], hidden})},
          {without_fills({ways, axes[1], hidden})}};
}

// The models of scikit-learn and its like.
std::vector<Value> tabular(const Step& step) {
  const Value table{Axes{samples_of(step).front(), Axis::fixed(std::nullopt)}};
  if (!step.node.op.ends_with("Classifier")) return {table};
  return {{Axes{table.shape().front()}}, table};
}

// The fused operators of ONNX Runtime's optimiser for transformers.

std::vector<Value> embed(const Step& step) {
  Axes axes = without_fills(step[0].data());
  for (std::size_t i = 1; i < step.inputs.size(); ++i) {
    const bool is_per_token = i == 1 || i >= 7;
    if (step.has(i) &&
        (is_per_token ? broadcast(axes, step[i].data()) != axes : !step[i].is_shared()))
      throw Unproven(kNotFollowed);
  }
  Value lengths{Axes{axes.at(0)}};
  if (step.has(7) && step[7].role == Value::Role::mask) {
    lengths.role = Value::Role::lengths;
  } else if (step.has(7)) {
    axes.at(1).expect_fixed();
  }
  step.layout.counts_positions = true;
  axes.push_back(step[2].shape().at(1));
  return {{axes}, lengths, {axes}};
}

std::vector<Value> fused_attention(const Step& step) {
  const bool is_packed = step.node.op == "Attention";
  Axes axes = without_fills(step[0].data());
  if (step.node.domain != "com.microsoft" || axes.size() != 3 || step.node.outputs.size() > 1)
    throw Unproven(kNotFollowed);
  if (axes[1].has(kRows)) throw Unproven(kMixesRows);
  axes[2].expect_fixed();
  const std::size_t mask = is_packed ? 3 : 4;
  const std::size_t bias = 5;
  bool is_hidden = false;
  for (std::size_t i = 1; i < step.inputs.size(); ++i) {
    if (!step.has(i)) continue;
    const Axes& own = step[i].data();
    bool fits = i < mask && step[i].is_shared();
    if (!is_packed && i <= 2)
      fits = own.size() == 3 && own[0] == axes[0] && own[1] == axes[1] && own[2].is_fixed();
    if (i == mask) fits = own == Axes{axes[0]} || own == Axes{axes[0], axes[1]};
    if (i == bias) fits = broadcast({axes[0], Axis(), axes[1], axes[1]}, own).size() == 4;
    if (!fits) throw Unproven(kNotFollowed);
    if (i == mask)
      is_hidden = is_hidden || step[i].role == Value::Role::lengths ||
                  (own.size() == 2 && is_zero(own[1].fill()));
    if (i == bias) is_hidden = is_hidden || is_abyss(own.back().fill());
  }
  step.expect_harmless(axes[1], is_hidden);
  step.layout.counts_positions = true;
  if (!is_packed || step.node.find("qkv_hidden_sizes") != nullptr)
    axes[2] = Axis::fixed(std::nullopt);
  return {{axes}};
}

}  // namespace

Rules layer_rules() {
  return {
      {"MatMul Gemm FusedMatMul MatMulInteger MatMulIntegerToFloat QLinearMatMul", matrix_product},
      {"MatMulNBits", product_with_packed_weights},
      {"Einsum", einsum},
      {"ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
       "ReduceMin ReduceProd ReduceSum ReduceSumSquare",
       reduce},
      {"Softmax LogSoftmax Hardmax", softmax},
      {"CumSum", running_sum},
      {"LayerNormalization RMSNormalization SimplifiedLayerNormalization "
       "SkipLayerNormalization SkipSimplifiedLayerNormalization LpNormalization",
       normalise},
      {"TopK", top},
      {"BatchNormalization GroupNormalization InstanceNormalization LRN Normalizer Scaler",
       same_samples},
      {"ConvTranspose DepthToSpace SpaceToDepth GlobalAveragePool GlobalLpPool GlobalMaxPool",
       other_samples},
      {"Conv ConvInteger QLinearConv AveragePool LpPool MaxPool", window},
      {"Resize Upsample", resize},
      {"GRU LSTM RNN", recurrent},
      {"LinearClassifier LinearRegressor TreeEnsembleClassifier TreeEnsembleRegressor", tabular},
      {"EmbedLayerNormalization", embed},
      {"Attention MultiHeadAttention", fused_attention},
      {"DynamicQuantizeLinear DynamicQuantizeMatMul DynamicQuantizeLSTM",
       [](const Step& /*step*/) -> std::vector<Value> {
         throw Unproven("takes one scale for the whole batch");
       }},
  };
}

}  // namespace whereon::batching
