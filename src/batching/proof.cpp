#include "batching/proof.hpp"

#include <array>
#include <unordered_map>

#include "batching/rules.hpp"
#include "core/text.hpp"

namespace whereon::batching {
namespace {

constexpr double kAdditivePadding = -1e4;

const Rule& rule_for(const model::Node& node) {
  static const auto* const all = new std::array{elementwise_rules(), moving_rules(), layer_rules()};
  for (const Rules& rules : *all) {
    for (const Rule& rule : rules) {
      if (node.is(rule.operators)) return rule;
    }
  }
  throw Unproven("is one that whereon cannot see through");
}

bool is_random(const model::Node& node) {
  return node.op.starts_with("Random") || node.is("Bernoulli Multinomial") ||
         (node.op == "Dropout" && !node.input(2).empty());
}

// Goes through the nodes under one guess at the inputs' layout, and completes that layout.
class Prover {
 public:
  Prover(const model::Nodes& graph, const ModelInfo& model, Layout guess)
      : graph_(graph), model_(model), layout_(std::move(guess)) {}

  std::size_t progress() const { return values_.size(); }

  Layout prove() {
    declare_weights(graph_.main);
    for (const ValueInfo& input : model_.inputs) declare_input(input);
    follow(graph_.main);
    bool hides_outputs = true;
    for (const ValueInfo& output : model_.outputs) {
      const std::size_t tokens = layout_.outputs[output.name] = place_of(output);
      hides_outputs =
          hides_outputs && tokens != 0 && is_zero(values_.at(output.name).shape()[tokens].fill());
    }
    if (layout_.mask && !layout_.uses_mask && !hides_outputs)
      throw Unproven(strf("the model does not use {} as a mask", quote(layout_.mask->input)));
    return std::move(layout_);
  }

 private:
  Value constant(const protobuf::Reader& tensor) const {
    constexpr std::uint64_t kLargestRead = 512;
    const model::Weight weight = model::read_weight(tensor.message());
    if (weight.bytes <= kLargestRead && weight.dtype != DType::string &&
        !mentions(to_string(weight.dtype), "complex"))
      return value_of(graph_.values_of(tensor));
    Value value{Axes(), std::nullopt, std::nullopt, !is_floating(weight.dtype)};
    for (const std::int64_t size : weight.shape) value.axes->push_back(Axis::fixed(size));
    return value;
  }

  void declare_weights(const model::Body& body) {
    for (const auto& [name, tensor] : body.weights) values_[name] = constant(tensor);
  }

  // A run that replaces a weight goes whole.
  void declare_input(const ValueInfo& input) {
    if (values_.contains(input.name)) return;
    Value& value = values_[input.name] = {.is_integer = !is_floating(input.dtype)};
    if (!input.shape) return;
    Axes& axes = value.axes.emplace();
    for (const Dimension& each : *input.shape) axes.push_back(Axis::fixed(each.size));
    const auto place = layout_.inputs.find(input.name);
    if (place == layout_.inputs.end()) return;
    if (!layout_.is_single) axes[0] = Axis::of(kRows);
    if (place->second != 0) axes[place->second] = Axis::of(kTokens);
    measure(value);
    if (const auto& mask = layout_.mask; mask && mask->input == input.name) {
      axes[1].set_fill(Fill{mask->padding, mask->padding >= 0});
      if (mask->real == 1) value.role = Value::Role::mask;
    }
  }

  void follow(const model::Body& body) {
    for (const model::Node& node : body.nodes) {
      std::vector<Value> results;
      try {
        results = results_of(node);
        for (const Value& each : results) measure(each);
      } catch (const Unproven& why) {
        if (std::string_view(why.what()).starts_with("the ")) throw;  // it names a branch's node
        throw Unproven(strf("the {} node {} {}", node.op,
                            quote(node.name.empty() ? node.output(0) : node.name), why.what()));
      }
      for (std::size_t i = 0; i < node.outputs.size(); ++i)
        values_[node.outputs[i]] = results.at(std::min(i, results.size() - 1));
    }
  }

  const Value& named(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw Unproven(kNotFollowed);
    return found->second;
  }

  std::vector<Value> results_of(const model::Node& node) {
    if (!contains(Names{"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}, node.domain))
      throw Unproven("is a custom operator");
    if (is_random(node) && node.op != "Dropout") throw Unproven("is random");
    if (node.op == "Constant") return {constant_of(node)};
    const auto opset = model_.opsets.find("ai.onnx");
    Step step{node, graph_, opset != model_.opsets.end() ? opset->second : 0, {}, layout_};
    for (const std::string& name : node.inputs)
      step.inputs.push_back(name.empty() ? nullptr : &named(name));
    if (const auto chooses =
            node.op == "If" && step[0].terms ? step[0].terms->at(0).number() : std::nullopt)
      return branch(node.find(*chooses != 0 ? "then_branch" : "else_branch"));
    const bool is_shared =
        node.op != "Dropout" &&
        std::ranges::all_of(
            step.inputs, [](const Value* each) { return each == nullptr || each->is_shared(); }) &&
        shares_its_bodies(node);
    try {
      return rule_for(node).apply(step);
    } catch (const Unproven&) {
      if (!is_shared) throw;
    } catch (
        const std::exception&) {  // an attribute or an axis is missing, which the load will tell
      if (!is_shared) throw Unproven(kNotFollowed);
    }
    return {Value()};
  }

  Value constant_of(const model::Node& node) const {
    const model::Attribute& given = node.attributes.at(0);
    if (given.tensor) return constant(*given.tensor);
    if (given.name == "value_int") return value_of({std::vector{node.integer(given.name)}, {}});
    if (given.name == "value_ints") return value_of({given.integers, {std::ssize(given.integers)}});
    if (given.name != "value_float") return {};
    std::string bytes;
    for (const protobuf::Reader& field : given.rest) {
      if (field.field() == 2) field.append_fixed(bytes);
    }
    bytes.resize(sizeof(float));
    return value_of(Tensor::borrow(DType::float32, {}, bytes.data(), bytes.size()).clone());
  }

  std::vector<Value> branch(const model::Attribute* taken) {
    if (taken == nullptr || !taken->body) throw Unproven(kNotFollowed);
    declare_weights(*taken->body);
    follow(*taken->body);
    std::vector<Value> results;
    for (const std::string& name : taken->body->outputs) results.push_back(named(name));
    return results;
  }

  // A subgraph can read any value from around it.
  bool shares_its_bodies(const model::Node& node) const {
    bool is_shared = true;
    const auto look_at = [&](const std::string& name) {
      is_shared = is_shared && (!values_.contains(name) || values_.at(name).is_shared());
    };
    for (const model::Attribute& each : node.attributes) {
      if (!each.body) continue;
      model::for_each_body(*each.body, [&](const model::Body& body) {
        std::ranges::for_each(body.outputs, look_at);
        for (const model::Node& inner : body.nodes) {
          is_shared = is_shared && !is_random(inner) && inner.domain.empty();
          std::ranges::for_each(inner.inputs, look_at);
        }
      });
    }
    return is_shared;
  }

  void measure(const Value& value) {
    int rows = 0;
    double fixed = 1;
    bool grows = false;
    for (const Axis& axis : value.axes.value_or(Axes())) {
      const Term term = axis.term();
      rows += term.rows;
      fixed *= term.factor.value_or(1);
      grows = grows || !term.factor || term.tokens != 0;
    }
    if (rows > 1) throw Unproven(kMixesRows);
    double& widest = grows ? layout_.widest_per_token : layout_.widest;
    if (rows == 1) widest = std::max(widest, fixed);
  }

  // Its axis of tokens, or 0.
  std::size_t place_of(const ValueInfo& output) const {
    const Value& value = named(output.name);
    const Axes axes = value.axes.value_or(Axes());
    const bool lists_rows = !axes.empty() && !value.terms && output.dtype != DType::string &&
                            bit_width(output.dtype) >= 8 &&
                            (layout_.is_single ? axes[0].is_one() : axes[0].is_only(kRows));
    if (!lists_rows)
      throw Unproven(
          strf("the output {} has no numbers for each row on its first axis", quote(output.name)));
    std::size_t tokens = 0;
    for (std::size_t i = 1; i < axes.size(); ++i) {
      if (axes[i].is_fixed()) continue;
      if (tokens != 0 || !axes[i].is_only(kTokens))
        throw Unproven(
            strf("the output {} does not have its tokens on one axis", quote(output.name)));
      tokens = i;
    }
    return tokens;
  }

  const model::Nodes& graph_;
  const ModelInfo& model_;
  Layout layout_;
  std::unordered_map<std::string, Value> values_;
};

bool has_plain_numbers(const ValueInfo& input) {
  return input.shape && !input.shape->empty() && !input.optional &&
         input.dtype != DType::undefined && input.dtype != DType::string &&
         bit_width(input.dtype) >= 8;
}

bool may_be_a_mask(const ValueInfo& input) {
  return has_plain_numbers(input) && input.shape->size() == 2 && !(*input.shape)[1].size;
}

// Exporters give one name to different axes, and different names to the same. So these are only
// guesses, which the graph must bear out and each run's tensors must fit.
std::vector<Layout> guesses_at_rows(const ModelInfo& model) {
  Layout all;
  Layout namesakes;
  Layout single{.is_single = true};
  const std::string* name = nullptr;
  for (const ValueInfo& input : model.inputs) {
    if (!has_plain_numbers(input)) continue;
    const Dimension& first = input.shape->front();
    if (first.size.value_or(1) == 1) single.inputs[input.name] = 0;
    if (first.size) continue;
    if (name == nullptr) name = &first.name;
    all.inputs[input.name] = 0;
    if (first.name == *name) namesakes.inputs[input.name] = 0;
  }
  if (all.inputs.empty()) return {single};
  return all.inputs == namesakes.inputs ? std::vector{all} : std::vector{all, namesakes};
}

std::vector<Layout> guesses_at_tokens(const ModelInfo& model, const Layout& rows) {
  std::vector<const ValueInfo*> masks;
  for (const ValueInfo& input : model.inputs) {
    if (may_be_a_mask(input) && rows.inputs.contains(input.name)) masks.push_back(&input);
  }
  std::ranges::stable_partition(
      masks, [](const ValueInfo* each) { return mentions(lower(each->name), "mask"); });
  constexpr std::size_t kMostMasks = 4;
  masks.resize(std::min(masks.size(), kMostMasks));
  std::vector<Layout> guesses;
  for (const ValueInfo* mask : masks) {
    Layout by_name{rows.inputs, {}, rows.is_single};
    Layout by_place = by_name;
    for (const ValueInfo& input : model.inputs) {
      for (std::size_t i = rows.inputs.contains(input.name) ? input.shape->size() : 1; --i > 0;) {
        const Dimension& each = (*input.shape)[i];
        if (!each.size && each.name == (*mask->shape)[1].name) by_name.inputs[input.name] = i;
        if (!each.size) by_place.inputs[input.name] = i;
      }
    }
    for (const auto& [real, padding] : {std::pair(1.0, 0.0), {0.0, 1.0}, {0.0, kAdditivePadding}}) {
      if (padding < 0 && !is_floating(mask->dtype)) continue;
      by_name.mask = by_place.mask = {mask->name, real, padding};
      guesses.push_back(by_name);
      if (by_place.inputs != by_name.inputs) guesses.push_back(by_place);
    }
  }
  return guesses;
}

// The first guess that holds, or what speaks against the one that got furthest.
Proof first_proven(const model::Nodes& graph, const ModelInfo& model,
                   const std::vector<Layout>& guesses) {
  Proof failed;
  std::size_t furthest = 0;
  for (const Layout& guess : guesses) {
    Prover prover(graph, model, guess);
    try {
      return {prover.prove()};
    } catch (const Unproven& why) {
      if (prover.progress() <= furthest) continue;
      furthest = prover.progress();
      failed.obstacle = why.what();
    }
  }
  return failed;
}

}  // namespace

const Value& Step::operator[](std::size_t input) const {
  if (!has(input)) throw Unproven(kNotFollowed);
  return *inputs[input];
}

std::optional<std::vector<std::int64_t>> Step::list(std::size_t input,
                                                    std::string_view attribute) const {
  if (has(input)) return inputs[input]->integers();
  return node.find(attribute) != nullptr ? std::optional(node.integers(attribute)) : std::nullopt;
}

void Step::expect_shared_from(std::size_t input) const {
  for (; input < inputs.size(); ++input) {
    if (has(input) && !inputs[input]->is_shared()) throw Unproven(kNotFollowed);
  }
}

void Step::expect_harmless(const Axis& axis, bool is_hidden) const {
  if (axis.has(kRows) || !is_hidden) axis.expect_fixed();
  layout.uses_mask = layout.uses_mask || !axis.is_fixed();
}

std::size_t axis_in(std::size_t rank, std::int64_t axis) {
  const auto place =
      static_cast<std::size_t>(axis < 0 ? axis + static_cast<std::int64_t>(rank) : axis);
  if (place >= rank) throw Unproven(kNotFollowed);
  return place;
}

Proof prove(const model::ModelFile& model) try {
  const ModelInfo& info = model.info();
  if (info.format != "onnx")
    return {std::nullopt, "whereon does not read the graph of a .ort file"};
  const model::Nodes graph(model);
  const auto guesses = guesses_at_rows(info);
  Proof tokens;
  for (const Layout& guess : guesses) {
    Proof tried = first_proven(graph, info, guesses_at_tokens(info, guess));
    if (tried.layout) return tried;
    if (tokens.obstacle.empty()) tokens = std::move(tried);
  }
  if (guesses.front().is_single) return {std::nullopt, "no input has a free first axis"};
  Proof rows = first_proven(graph, info, guesses);
  if (rows.layout)
    rows.obstacle = tokens.obstacle.empty() ? "the model has no mask" : tokens.obstacle;
  return rows;
} catch (const std::exception& error) {
  return {std::nullopt, strf("the graph cannot be read: {}", error.what())};
}

std::optional<Mask> find_mask(const model::ModelFile& model, const std::optional<Proof>& proof) {
  if (proof && proof->layout && proof->layout->mask) return proof->layout->mask;
  const auto& inputs = model.info().inputs;
  for (const ValueInfo& input : inputs) {
    const bool has_two_axes = has_plain_numbers(input) && input.shape->size() == 2;
    if (has_two_axes && (input.name.ends_with("attention_mask") || input.name == "input_mask"))
      return Mask{input.name};
  }
  if (proof || inputs.size() < 2 || std::ranges::none_of(inputs, may_be_a_mask))
    return std::nullopt;
  const auto layout = prove(model).layout;
  return layout ? layout->mask : std::nullopt;
}

}  // namespace whereon::batching
