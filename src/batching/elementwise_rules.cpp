// Besides shapes, these follow the arithmetic on sizes, and what becomes of the mask's value.
#include <cmath>
#include <utility>

#include "batching/rules.hpp"
#include "core/text.hpp"

namespace whereon::batching {
namespace {

bool casts_to_integers(const Step& step) {
  return step.node.op == "CastLike" ? step[1].is_integer
                                    : !is_floating(static_cast<DType>(step.node.integer("to")));
}

// Empty for an operator that masks and sizes are not made with.
std::optional<double> evaluate(const Step& step, const std::vector<double>& given) {
  const std::string& op = step.node.op;
  const double a = given.front();
  const double b = given.back();
  if (op == "Where") return a != 0 ? given[1] : b;
  if (op == "Cast" && static_cast<DType>(step.node.integer("to")) == DType::boolean) return a != 0;
  if (op == "Cast" || op == "CastLike") return casts_to_integers(step) ? std::trunc(a) : a;
  if (given.size() > 2) return std::nullopt;
  const std::map<std::string_view, double> results{
      {"Identity", a},
      {"Neg", -a},
      {"Not", a == 0},
      {"Abs", std::abs(a)},
      {"Sqrt", std::sqrt(a)},
      {"Log", std::log(a)},
      {"Floor", std::floor(a)},
      {"Add", a + b},
      {"Sub", a - b},
      {"Mul", a * b},
      {"Div", step[0].is_integer ? std::trunc(a / b) : a / b},
      {"Min", std::min(a, b)},
      {"Max", std::max(a, b)},
      {"And", a != 0 && b != 0},
      {"Or", a != 0 || b != 0},
      {"Equal", a == b},
      {"Less", a < b},
      {"Greater", a > b},
      {"LessOrEqual", a <= b},
      {"GreaterOrEqual", a >= b}};
  const auto found = results.find(op);
  return found != results.end() && !std::isnan(found->second) ? std::optional(found->second)
                                                              : std::nullopt;
}

// Where one of them is a size.
std::optional<Term> combine_sizes(const Step& step, const Term& a, const Term& b) {
  const std::string& op = step.node.op;
  if (std::min({a.rows, a.tokens, b.rows, b.tokens}) < 0) return std::nullopt;
  const bool are_known = a.factor && b.factor;
  if (op == "Mul") {
    if (a.number() == 0 || b.number() == 0) return Term{0};
    return Term{are_known ? std::optional(*a.factor * *b.factor) : std::nullopt, a.rows + b.rows,
                a.tokens + b.tokens};
  }
  if ((op == "Add" || op == "Sub") && b.number() == 0) return a;
  if (op == "Add" && a.number() == 0) return b;
  if (op == "Equal" && are_known && *a.factor * *b.factor < 0) return Term{0};
  if (!are_known) return std::nullopt;
  if (op == "Div" && a.rows >= b.rows && a.tokens >= b.tokens &&
      std::fmod(*a.factor, *b.factor) == 0)
    return Term{*a.factor / *b.factor, a.rows - b.rows, a.tokens - b.tokens};
  if (a != b) return std::nullopt;
  if (op == "Sub" || op == "Less" || op == "Greater") return Term{0};
  return op == "Equal"                ? std::optional(Term{1})
         : op == "Min" || op == "Max" ? std::optional(a)
                                      : std::nullopt;
}

Term combine_terms(const Step& step, const Terms& given) {
  const std::string& op = step.node.op;
  if (const auto chooses = given.front().number(); op == "Where" && chooses)
    return given[*chooses != 0 ? 1 : 2];
  std::vector<double> numbers;
  Term muddled;
  for (const Term& each : given) {
    if (const auto number = each.number()) numbers.push_back(*number);
    if (each.rows != 0) muddled.rows = Term::kSomehow;
    if (each.tokens != 0) muddled.tokens = Term::kSomehow;
  }
  if (numbers.size() == given.size()) return {evaluate(step, numbers)};
  if (muddled.is_fixed()) return muddled;
  if (const Term& size = given.front(); op == "Neg" && size.factor)
    return {-*size.factor, size.rows, size.tokens};
  const auto to = static_cast<DType>(step.node.integer("to"));
  if (op == "Identity" || (op == "Cast" && bit_width(to) >= 32 &&
                           given[0].factor == std::trunc(given[0].factor.value_or(0))))
    return given.front();
  return (given.size() == 2 ? combine_sizes(step, given[0], given[1]) : std::nullopt)
      .value_or(muddled);
}

// What is not known is taken to be finite, and of an ordinary size.
MaybeFill combine_fills(const Step& step, const std::vector<MaybeFill>& given) {
  const std::string& op = step.node.op;
  std::vector<double> numbers;
  for (const MaybeFill& each : given) {
    if (each && each->is_exact) numbers.push_back(each->value);
  }
  if (numbers.size() == given.size()) {
    const auto result = evaluate(step, numbers);
    return result ? MaybeFill(Fill{*result}) : std::nullopt;
  }
  const MaybeFill& a = given.front();
  const MaybeFill& b = given.back();
  const auto huge = [](double value) {
    return is_abyss(Fill{value}) ? MaybeFill(Fill{value, false}) : std::nullopt;
  };
  if (op == "Where") {
    if (a && a->is_exact) return given[a->value != 0 ? 1 : 2];
    if (is_zero(given[1]) && is_zero(b)) return b;
    return given[1] && b ? huge(std::max(given[1]->value, b->value)) : std::nullopt;
  }
  if (op == "Identity" || (op.starts_with("Cast") && !casts_to_integers(step))) return a;
  if (given.size() != 2) return std::nullopt;
  if ((op == "Mul" || op == "And") && (is_zero(a) || is_zero(b))) return Fill{0};
  if (op == "Div" && is_zero(a)) return a;
  if (op == "Or" && numbers == std::vector{1.0}) return Fill{1};
  const double first = a ? a->value : 0;
  const double second = b ? b->value : 0;
  if (op == "Add" || op == "Sub" || op == "Min")
    return huge(evaluate(step, {first, second}).value_or(0));
  const bool scales = op == "Mul" || (op == "Div" && b && b->is_exact) || op == "Max";
  return scales && a && b ? huge(evaluate(step, {first, second}).value_or(0)) : std::nullopt;
}

Value elementwise_of(const Step& step, const std::vector<const Value*>& operands) {
  const std::string& op = step.node.op;
  Value result{Axes()};
  result.is_integer = op.starts_with("Cast")
                          ? casts_to_integers(step)
                          : step.node.is("Equal Greater GreaterOrEqual Less LessOrEqual") ||
                                operands[op == "Where" ? 1 : 0]->is_integer;
  if (op == "Cast" || op == "Identity") result.role = step[0].role;
  const bool is_small =
      std::ranges::all_of(operands, [](const Value* each) { return each->terms.has_value(); });
  for (const Value* each : operands)
    result.axes = broadcast(*result.axes, is_small ? each->shape() : each->data());
  Axes& axes = *result.axes;
  const auto gathered = [&](const auto& of) {
    std::vector<decltype(of(*operands.front()))> all;
    for (const Value* each : operands) all.push_back(of(*each));
    return all;
  };
  if (is_small) {
    result.terms.emplace();
    for (std::size_t i = 0; std::cmp_less(i, axes.empty() ? 1 : axes[0].size().value()); ++i)
      result.terms->push_back(combine_terms(step, gathered([i](const Value& each) {
                                              return each.terms->at(each.terms->size() == 1 ? 0
                                                                                            : i);
                                            })));
  }
  const auto uniform = [](const Value& each) {
    return each.uniform ? MaybeFill(Fill{*each.uniform}) : std::nullopt;
  };
  if (const MaybeFill all = combine_fills(step, gathered(uniform)); all && all->is_exact)
    result.uniform = all->value;
  for (std::size_t from_end = 1; from_end <= axes.size(); ++from_end) {
    bool follows_the_mask = false;
    const auto fills = gathered([&](const Value& each) {
      const MaybeFill own = from_end <= each.axes->size()
                                ? (each.axes->end() - static_cast<std::ptrdiff_t>(from_end))->fill()
                                : std::nullopt;
      follows_the_mask = follows_the_mask || own;
      return own ? own : uniform(each);
    });
    axes[axes.size() - from_end].set_fill(follows_the_mask ? combine_fills(step, fills)
                                                           : std::nullopt);
  }
  return result;
}

std::vector<Value> elementwise(const Step& step) {
  auto operands = step.inputs;
  std::erase(operands, nullptr);
  if (operands.empty() || (step.node.op == "Where" && operands.size() != 3))
    throw Unproven(kNotFollowed);
  if (step.node.op == "CastLike") operands.resize(1);
  return {elementwise_of(step, operands)};
}

std::vector<Value> dropout(const Step& step) {
  if (step.has(2) && step[2].uniform != 0) throw Unproven("is random");
  return {step[0], {without_fills(step[0].shape())}};
}

// The scales are for the whole tensor or for one axis.
std::vector<Value> quantise(const Step& step) {
  const Axes& axes = step[0].data();
  step.expect_shared_from(1);
  if (!step[1].shape().empty() && step[1].shape() != Axes{Axis()})
    axes[axis_in(axes.size(), step.node.integer("axis", 1))].expect_fixed();
  return {{without_fills(axes)}};
}

}  // namespace

Rules elementwise_rules() {
  return {
      {"Abs Acos Acosh Add And Asin Asinh Atan Atanh BiasGelu BitShift BitwiseAnd BitwiseNot "
       "BitwiseOr BitwiseXor Cast CastLike Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp "
       "FastGelu Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN "
       "LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or PRelu Pow "
       "QuickGelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign "
       "Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor",
       elementwise},
      {"Dropout", dropout},
      {"QuantizeLinear DequantizeLinear", quantise},
  };
}

}  // namespace whereon::batching
