#include "backends/openvino/integers.hpp"

#include <limits>
#include <utility>

#include "core/text.hpp"

namespace whereon::backends::openvino {
namespace {

using model::Fact;
using model::Facts;
using model::Origin;

// The largest float32 below 2^24, and one that leaves room below 2^31 for its own rounding.
constexpr float kExactInFloat = 16777215.0F;
constexpr float kExactIn32Bits = 2147483136.0F;
// A size times this is no longer a size, but a hash.
constexpr double kLargeFactor = 65536;

// What it computes on integers as such, and what in float32.
constexpr std::string_view kIn32Bits = "Abs Add Mul Neg Sub";
constexpr std::string_view kInFloat =
    "ArgMax ArgMin Clip CumSum Div Einsum Gemm MatMul Mod Pow ReduceL1 ReduceL2 ReduceMax "
    "ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu TopK";

template <class Test>
bool any_operand(const model::Node& node, const Facts& facts, const Test& test) {
  return std::ranges::any_of(model::operands_of(node),
                             [&](std::size_t at) { return test(facts[node.input(at)]); });
}

// It folds constants in 64 bits.
bool computes_integers(const model::Node& node, const Facts& facts) {
  return facts[node.input(0)].is_integer() && facts[node.output(0)].origin != Origin::constants;
}

bool has_wide_constant(const model::Node& node, const Facts& facts) {
  const auto is_wide = [](const Fact& each) {
    return each.least < INT32_MIN || each.most > INT32_MAX;
  };
  const bool is_folded = node.op != "output" && facts[node.output(0)].origin == Origin::constants;
  const bool only_moves =
      node.op.starts_with("Cast") && facts[node.output(0)].dtype == DType::int64;
  return !is_folded && !only_moves && any_operand(node, facts, is_wide);
}

// These would stop at the end of their range, and not wrap around.
bool has_other_width(const model::Node& node, const Facts& facts) {
  const DType dtype = facts[node.input(0)].dtype;
  return computes_integers(node, facts) && dtype != DType::int32 && dtype != DType::int64;
}

bool takes_any_integer(const model::Node& node, const Facts& facts) {
  if (!computes_integers(node, facts)) return false;
  const bool is_any = facts[node.output(0)].origin == Origin::inputs;
  if (node.op != "Mul") return is_any;
  return any_operand(node, facts, [&](const Fact& each) {
    return each.origin == Origin::constants && each.extent() >= (is_any ? 2 : kLargeFactor);
  });
}

// Sums and products of a few sizes stay sizes.
bool may_outgrow_32_bits(const model::Node& node, const Facts& facts) {
  const Fact result = facts[node.output(0)];
  return computes_integers(node, facts) &&
         (result.origin > Origin::sizes || result.extent() >= kLargeFactor);
}

void guard_size(const model::Node& node, Mender& m, const std::string& floats, float limit) {
  m.guard(
      m.op("Greater", {m.op("Abs", {floats}), m.scalar(limit)}),
      Refusal(strf("an integer is too large for OpenVINO, whose {} is exact only in {} bits ({})",
                   node.op, limit == kExactInFloat ? 24 : 32, place_of(node))));
}

// The same node on floats shows what the result would be. A guard on each value also keeps the node
// from being fused with one that computes in float32.
void guard_arithmetic(model::Node& node, Mender& m) {
  const float limit = node.is(kIn32Bits) ? kExactIn32Bits : kExactInFloat;
  const bool can_grow =
      !mentions(node.op, "Max") && !mentions(node.op, "Min") && !node.is("Clip Div Mod Relu TopK");
  Mender::Values floats = node.inputs;
  for (const std::size_t at : model::operands_of(node)) {
    if (node.input(at).empty()) continue;
    floats[at] = m.cast(floats[at], DType::float32);
    const bool is_a_bound = node.op == "Clip" && at > 0;
    if (limit == kExactInFloat && !is_a_bound) guard_size(node, m, floats[at], limit);
  }
  if (can_grow) guard_size(node, m, m.like(node, floats), limit);
  if (limit == kExactInFloat) return;
  const std::string result = m.like(node, node.inputs);
  guard_size(node, m, m.cast(result, DType::float32), limit);
  m.replace(node, {result});
}

bool makes_wide_integers(const model::Node& node, const Facts& facts) {
  const Fact result = facts[node.output(0)];
  return is_floating(facts[node.input(0)].dtype) && result.origin > Origin::sizes &&
         result.is_integer() && bit_width(result.dtype) >= 32;
}

// ONNX leaves open what infinity becomes. Relative positions cast log(0), and then drop it.
void guard_cast(model::Node& node, Mender& m) {
  const std::string value = m.cast(node.input(0), DType::float32);
  const std::string is_finite =
      m.op("Less", {m.op("Abs", {value}), m.scalar(std::numeric_limits<float>::max())});
  node.inputs[0] = m.op("Where", {is_finite, value, m.scalar(0.0F)});
  guard_size(node, m, node.inputs[0], kExactIn32Bits);
}

template <class T>
void expect_small(const std::string& name, const Tensor& input) {
  for (const T value : input.values<T>()) {
    if (std::in_range<std::int32_t>(value)) continue;
    throw Refusal(
        strf("{} holds {}, but OpenVINO computes with integers of 32 bits", quote(name), value));
  }
}

}  // namespace

Flaws integer_flaws() {
  return {
      {"BitShift"},
      {"Abs Add BitwiseAnd BitwiseOr BitwiseXor Cast CastLike CumSum Div Equal Mod Mul Neg Pow "
       "ReduceSum Sub output",
       "of integers that need more than 32 bits", has_wide_constant},
      {"Add BitwiseNot CumSum MatMul Mul Pow ReduceProd ReduceSum Sub",
       "of small or unsigned integers", has_other_width},
      {"Div Einsum Gemm MatMul Mod Mul Pow ReduceProd", "of large integers", takes_any_integer},
      {kIn32Bits, {}, may_outgrow_32_bits, guard_arithmetic},
      {kInFloat, {}, computes_integers, guard_arithmetic},
      {"Cast CastLike", {}, makes_wide_integers, guard_cast},
  };
}

void expect_32_bits(const std::string& name, const Tensor& input) {
  if (input.dtype() == DType::int64) expect_small<std::int64_t>(name, input);
  if (input.dtype() == DType::uint64) expect_small<std::uint64_t>(name, input);
  if (input.dtype() == DType::uint32) expect_small<std::uint32_t>(name, input);
}

}  // namespace whereon::backends::openvino
