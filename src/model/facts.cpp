#include "model/facts.hpp"

#include <cmath>
#include <numeric>
#include <ranges>

#include "core/elements.hpp"
#include "core/text.hpp"

namespace whereon::model {
namespace {

bool gives_a_position(const Node& node, std::size_t output) {
  return node.is("ArgMax ArgMin NonMaxSuppression NonZero Shape Size") ||
         (output > 0 && node.is("MaxPool TopK Unique"));
}

bool is_a_layer(const Node& node) {
  const Names parts{"Attention", "Conv", "Einsum", "Gemm", "GRU", "LSTM", "MatMul", "RNN"};
  return std::ranges::any_of(parts, [&](auto part) { return mentions(node.op, part); });
}

void widen(Fact& fact, double value) {
  fact.least = std::min(fact.least, value);
  fact.most = std::max(fact.most, value);
}

void merge(Fact& fact, const Fact& other) {
  fact.origin = std::max(fact.origin, other.origin);
  fact.follows_a_layer = fact.follows_a_layer || other.follows_a_layer;
  fact.follows_a_product = fact.follows_a_product || other.follows_a_product;
  widen(fact, other.least);
  widen(fact, other.most);
}

}  // namespace

bool Fact::is_integer() const { return mentions(to_string(dtype), "int"); }

std::vector<std::size_t> operands_of(const Node& node) {
  if (node.is("ConstantOfShape Shape Size")) return {};
  if (node.op == "Where") return {1, 2};
  if (node.op == "OneHot") return {2};
  if (node.op == "Pad" || node.op.starts_with("Scatter")) return {0, 2};
  if (node.op.starts_with("Reduce") || node.op.starts_with("Gather") ||
      node.is("CastLike Compress CumProd CumSum Expand Reshape Resize SequenceAt Slice Split "
              "SplitToSequence Squeeze Tile TopK Trilu Unsqueeze"))
    return {0};
  std::vector<std::size_t> all(node.inputs.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Facts::Facts(const Nodes& model) : model_(model) {
  for_each_body(model.main, [&](const Body& body) {
    for (const std::string& output : body.outputs) used_.emplace(output, "output");
    for (const Node& node : body.nodes) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i)
        used_.emplace(node.inputs[i],
                      i == 1 && node.integer("transB") != 0 ? "Transpose" : node.op);
      if (&body != &model.main) inner_.insert(node.output(0));
    }
    for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
      if (node->is("Cos Sin") ||
          (angles_.contains(node->output(0)) &&
           node->is("Cast Concat Identity Mul Reshape Squeeze Transpose Unsqueeze")))
        angles_.insert(node->inputs.begin(), node->inputs.end());
    }
  });
  used_.erase("");
  for_each_body(model.main, [&](const Body& body) { find_floors(body); });
}

void Facts::find_floors(const Body& body) {
  const auto number = [&](const std::string& name) -> double {
    const auto found = model_.main.weights.find(name);
    if (found == model_.main.weights.end() || is_input(name)) return NAN;
    const Weight weight = read_weight(found->second.message());
    if (weight.dtype != DType::float32 || !weight.shape.empty()) return NAN;
    return to_double(load(model_.values_of(found->second), 0));
  };
  for (const Node& node : std::views::reverse(body.nodes)) {
    const auto pass_on = [&](const std::string& input, bool is_low) {
      if (used_.count(input) == 1) floored_[input] = is_low;
    };
    if (node.op == "Max" && !node.inputs.empty() && number(node.inputs.back()) >= 0) {
      for (const std::string& input : node.inputs) pass_on(input, true);
    } else if (node.op == "Mul" && floored_.contains(node.output(0))) {
      const double factor = number(node.input(1));
      if (std::isnormal(factor)) pass_on(node.input(0), floored_[node.output(0)] == (factor > 0));
    }
  }
}

bool Facts::is_floored(const Node& node) const {
  const auto found = floored_.find(node.output(0));
  return found != floored_.end() && found->second == (node.op == "ReduceMax");
}

Fact Facts::operator[](const std::string& value) const {
  const auto found = known_.find(value);
  return found != known_.end() ? found->second : Fact();
}

bool Facts::feeds_only(const std::string& value, std::string_view operators) const {
  const auto [first, end] = used_.equal_range(value);
  return std::all_of(first, end, [&](const auto& use) { return Node{use.second}.is(operators); });
}

bool Facts::has_unlike_uses(const std::string& value) const {
  if (used_.count(value) < 2) return false;
  const std::string& first = used_.find(value)->second;
  return first == "Identity" || !feeds_only(value, first);
}

bool Facts::is_input(const std::string& value) const {
  return contains(names_of(model_.main.inputs), value);
}

bool Facts::is_output(const std::string& value) const {
  return contains(model_.main.outputs, value);
}

bool Facts::makes_angles(const Node& node) const {
  const auto is_exact = [&](const std::string& input) { return !(*this)[input].follows_a_layer; };
  return node.op == "MatMul" && angles_.contains(node.output(0)) &&
         std::ranges::all_of(node.inputs, is_exact);
}

Fact Facts::of_weight(const protobuf::Reader& tensor) const {
  const Weight weight = read_weight(tensor.message());
  Fact fact{.dtype = weight.dtype, .shape = weight.shape};
  if (!fact.is_integer() || bit_width(fact.dtype) < 32) return fact;
  const Tensor values = model_.values_of(tensor);
  for (std::size_t i = 0; i < values.size(); ++i) widen(fact, to_double(load(values, i)));
  return fact;
}

Fact Facts::of_attribute(const Attribute& value) const {
  if (value.tensor) return of_weight(*value.tensor);
  Fact fact{value.name.starts_with("value_int") ? DType::int64 : DType::float32};
  for (const std::int64_t each : value.integers) widen(fact, static_cast<double>(each));
  return fact;
}

void Facts::enter(const Body& body, const Node* owner) {
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    const ValueInfo& input = body.inputs[i];
    Fact fact = owner != nullptr ? (*this)[owner->input(i)] : Fact{.origin = Origin::inputs};
    fact.origin = std::max(fact.origin, Origin::counts);
    if (input.dtype != DType::undefined) fact.dtype = input.dtype;
    if (fact.dtype == DType::boolean) fact.origin = Origin::counts;
    known_[input.name] = fact;
  }
  for (const auto& [name, tensor] : body.weights)
    (known_[name] = of_weight(tensor)).is_tied = has_unlike_uses(name);
}

DType Facts::type_of(const Node& node, std::size_t output) const {
  const auto of_input = [&](std::size_t at) { return (*this)[node.input(at)].dtype; };
  if (gives_a_position(node, output)) return DType::int64;
  if (node.is("Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual")) return DType::boolean;
  if (node.is("ConvInteger MatMulInteger")) return DType::int32;
  if (node.is("CastLike DequantizeLinear Where")) return of_input(1);
  if (node.op == "OneHot") return of_input(2);
  if (node.op == "DynamicQuantizeLinear") return output == 1 ? DType::float32 : DType::uint8;
  if (node.op == "QuantizeLinear") return node.input(2).empty() ? DType::uint8 : of_input(2);
  if (const auto named = node.integer("to", node.integer("dtype")))
    return static_cast<DType>(named);
  for (std::size_t i = 0; i < node.inputs.size() && !node.domain.empty(); ++i) {
    if (is_floating(of_input(i))) return of_input(i);  // fused layers take ids and give floats
  }
  return of_input(0);
}

Fact Facts::of_operands(const Node& node) const {
  Fact fact{.follows_a_layer = is_a_layer(node) && !makes_angles(node)};
  const auto operands = operands_of(node);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Fact input = (*this)[node.inputs[i]];
    merge(fact, contains(operands, i) ? input
                                      : Fact{.origin = std::min(input.origin, Origin::counts),
                                             .follows_a_layer = input.follows_a_layer});
  }
  const Fact first = (*this)[node.input(0)];
  const Fact second = (*this)[node.input(1)];
  if (node.is("Neg Sub")) widen(fact, -std::max(fact.most, 1.0));
  if (node.op == "Mul") widen(fact, first.extent() * second.extent());
  if (node.op == "Pow" && fact.origin == Origin::constants)
    widen(fact, std::pow(first.extent(), second.extent()));
  if (node.op == "Add" && fact.origin == Origin::constants) widen(fact, first.most + second.most);
  if (node.op == "Min") fact.most = std::min(first.most, second.most);
  if (node.is("Clip Max")) fact.least = std::max(first.least, second.least);
  if (node.op == "Clip") fact.most = std::max(first.most, second.most);
  if (node.op == "Range" && fact.origin == Origin::sizes) fact.origin = Origin::counts;
  if (node.op.starts_with("Random")) fact.origin = Origin::inputs;
  if (is_a_layer(node))
    fact.follows_a_product =
        (node.op == "Gemm" || mentions(node.op, "MatMul")) && second.origin == Origin::constants;
  fact.maker = node.op == "Identity" ? first.maker : node.op;
  if (node.is("Cast DequantizeLinear Identity")) {
    fact.shape = first.shape;
    fact.is_tied = first.is_tied;
  }
  return fact;
}

void Facts::note(const Node& node) {
  const Fact common = of_operands(node);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    Fact fact = common;
    fact.dtype = type_of(node, i);
    if (node.is("Constant ConstantOfShape")) {
      const Fact value =
          node.attributes.empty() ? Fact{DType::float32} : of_attribute(node.attributes.front());
      merge(fact, value);
      fact.dtype = value.dtype;
      if (node.op == "Constant") fact.shape = value.shape.value_or(Shape());
    }
    fact.is_tied = fact.is_tied || (fact.shape && has_unlike_uses(node.outputs[i]));
    for (const Attribute& each : node.attributes) {
      const std::size_t at = node.op == "Loop" ? i + 1 : i;  // after its condition
      if (!each.body || at >= each.body->outputs.size()) continue;
      merge(fact, (*this)[each.body->outputs[at]]);
      fact.dtype = (*this)[each.body->outputs[at]].dtype;
    }
    const bool is_a_count = gives_a_position(node, i) || fact.dtype == DType::boolean;
    if (is_a_count || (fact.is_integer() && node.is("CumSum ReduceSum")))
      fact.origin = std::min(fact.origin, Origin::counts);
    if (is_a_count || !fact.is_integer()) fact.least = fact.most = 0;
    if (node.is("Shape Size")) fact = {DType::int64, Origin::sizes};
    if (!node.outputs[i].empty()) known_[node.outputs[i]] = fact;
  }
}

}  // namespace whereon::model
