#include "backends/mending.hpp"

#include "core/text.hpp"
#include "model/building.hpp"

namespace whereon::backends {
namespace {

using model::Body;
using model::Node;

// The graph tells of a guard by a number, and the earliest has the largest. This is exact in
// float32, through which a runtime may pass it.
constexpr std::int32_t kFirstGuard = 1 << 23;

template <class Read>
auto refusing_the_unreadable(const Read& read) {
  try {
    return read();
  } catch (const Malformed& problem) {
    throw Refusal(strf("the model is damaged: {}", problem.what()));
  } catch (const Error& error) {
    throw Refusal(strf("the model is damaged: {}", join(error.causes())));
  } catch (const std::system_error& error) {
    throw Refusal(strf("cannot read the model: {}", error.code().message()));
  } catch (const std::out_of_range&) {
    throw Refusal("the model now refers to different weights");
  }
}

}  // namespace

void MendedOutputs::deliver(Tensors& outputs,
                            const std::function<Tensor(std::size_t, DType)>& view) const {
  if (!guards.empty()) {
    const Tensor finding = view(declared.size(), DType::int32);
    const std::int32_t number = finding.values<std::int32_t>().front();
    if (number > 0) throw Refusal(guards.at(static_cast<std::size_t>(kFirstGuard - number)));
  }
  for (auto& [name, tensor] : outputs) {
    const auto at = std::ranges::find(declared, name, &ValueInfo::name);
    Tensor result = view(static_cast<std::size_t>(at - declared.begin()), at->dtype);
    backends::deliver(tensor.dtype() == DType::undefined ? result.clone() : std::move(result),
                      tensor);
  }
}

Mender::Mender(const model::Nodes& nodes, std::string_view runtime, const Flaws& flaws,
               std::vector<Refusal>& guards)
    : facts_(nodes), runtime_(runtime), guards_(guards) {
  for (const Flaw& flaw : flaws) {
    for (const auto name : split(flaw.operators, ' ')) flaws_.emplace(name, &flaw);
  }
}

void Mender::mend(Body& body, const Node* owner) {
  Body* outer = std::exchange(body_, &body);
  const Entries outer_unrounded = unrounded;
  facts_.enter(body, owner);
  for (Node& node : std::exchange(body.nodes, {})) {
    const auto found_inside = mend_subgraphs(node);
    facts_.note(node);
    apply(node.op, node);
    if (!node.op.empty()) body.nodes.push_back(std::move(node));
    if (found_inside) note_finding(reduce("ReduceMax", *found_inside));
  }
  for (const auto& name : body.outputs) {
    Node output{"output", {name}, {name}};
    apply(output.op, output);
  }
  unrounded = outer_unrounded;
  body_ = outer;
}

std::string Mender::add(Node node) {
  node.name = new_name();
  node.outputs = {node.name};
  return body_->nodes.emplace_back(std::move(node)).name;
}

void Mender::guard(const std::string& is_wrong, const Refusal& refusal) {
  const auto number = kFirstGuard - static_cast<std::int32_t>(guards_.size());
  guards_.push_back(refusal);
  // tract would take a Mul by the number for a mask, and never finish merging those of several
  // guards.
  note_finding(
      reduce("ReduceMax", op("Where", {is_wrong, scalar(number), scalar<std::int32_t>(0)})));
}

void Mender::tap(const std::string& value) {
  guard(op("Less", {op("Abs", {cast(value, DType::float32)}), scalar(-1.0F)}),
        Refusal(strf("{} finds a negative absolute value", runtime_)));
}

void Mender::expose(const std::string& value) {
  if (!contains(body_->outputs, value)) body_->exposed[value] = facts_[value].dtype;
}

void Mender::replace(Node& node, const Values& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.output(i).empty()) continue;
    body_->nodes.push_back({"Identity", {outputs[i]}, {node.outputs[i]}, {}, new_name()});
  }
  node.op.clear();
}

void Mender::note_finding(const std::string& number) {
  const std::string so_far = body_->added_output ? *body_->added_output : scalar<std::int32_t>(0);
  body_->added_output = op("Max", {so_far, number});
}

void Mender::apply(const std::string& name, Node& node) {
  for (auto [each, end] = flaws_.equal_range(name); each != end && !node.op.empty(); ++each) {
    const Flaw& flaw = *each->second;
    if (flaw.applies != nullptr && !flaw.applies(node, facts_)) continue;
    if (flaw.mend == nullptr) {
      throw Refusal(strf("{} would compute {}{}{} wrongly ({})", runtime_, node.op,
                         flaw.form.empty() ? "" : " ", flaw.form, place_of(node)));
    }
    flaw.mend(node, *this);
  }
}

// Returns the node's new output, if its subgraphs have guards.
std::optional<std::string> Mender::mend_subgraphs(Node& node) {
  std::vector<Body*> bodies;
  for (model::Attribute& each : node.attributes) {
    if (each.body) bodies.push_back(&*each.body);
  }
  for (Body* body : bodies) mend(*body, &node);
  if (std::ranges::none_of(bodies, [](Body* body) { return body->added_output.has_value(); }))
    return std::nullopt;
  Body* outer = body_;
  for (Body* body : bodies) {  // both branches need it
    body_ = body;
    if (!body->added_output) note_finding(scalar<std::int32_t>(0));
  }
  body_ = outer;
  const std::size_t own = bodies.front()->outputs.size() - (node.op == "Loop" ? 1 : 0);
  while (node.outputs.size() <= own) node.outputs.push_back(new_name());
  return node.outputs.back();
}

std::string Mender::op(const char* name, Values inputs, const char* attribute, std::int64_t value) {
  return add({name, std::move(inputs), {}, {model::integer_attribute(attribute, value)}});
}

std::string Mender::like(Node node, Values inputs) {
  node.inputs = std::move(inputs);
  return add(std::move(node));
}

std::string Mender::cast(const std::string& value, DType dtype) {
  return op("Cast", {value}, "to", static_cast<std::int64_t>(dtype));
}

std::string Mender::constant(const Tensor& value) {
  return add({"Constant", {}, {}, {model::tensor_attribute("value", value)}});
}

std::string Mender::list(const std::vector<std::int64_t>& values) {
  return constant(Tensor(values, {std::ssize(values)}));
}

std::string Mender::unsqueeze(const std::string& value, std::int64_t axis) {
  if (opset >= 13) return op("Unsqueeze", {value, list({axis})});
  return add({"Unsqueeze", {value}, {}, {model::list_attribute("axes", {axis})}});
}

std::string Mender::reduce(const char* name, const std::string& value) {
  return op(name, {value}, "keepdims", 0);
}

std::string Mender::reduce(const char* name, const std::string& value, std::int64_t axis) {
  if (opset >= (std::string_view(name) == "ReduceSum" ? 13 : 18))
    return op(name, {value, list({axis})});
  return add({name, {value}, {}, {model::list_attribute("axes", {axis})}});
}

std::string place_of(const Node& node) {
  return node.name.empty() ? "at the value " + quote(node.output(0))
                           : "at the node " + quote(node.name);
}

Mended::Mended(const model::ModelFile& file, std::string_view runtime, const Flaws& flaws)
    : outputs{file.info().outputs}, file_(file) {
  expect_onnx(file.info());
  refusing_the_unreadable([&] {
    nodes_ = std::make_unique<model::Nodes>(file);
    Mender mender(*nodes_, runtime, flaws, outputs.guards);
    if (file.info().opsets.contains("ai.onnx")) mender.opset = file.info().opsets.at("ai.onnx");
    mender.mend(nodes_->main);
    is_changed_ = mender.has_added_nodes() || !nodes_->main.exposed.empty();
    outputs.count = nodes_->main.outputs.size() + (outputs.guards.empty() ? 0 : 1) +
                    nodes_->main.exposed.size();
  });
}

std::string Mended::take_bytes(const model::MoveWeight& move) {
  const model::MoveWeight put_inside = [&](const model::Weight& weight) {
    return model::in_place(file_.read_external(weight));
  };
  return refusing_the_unreadable([&] {
    std::string bytes = std::exchange(nodes_, nullptr)->encode();
    if (file_.info().external_data.empty()) return bytes;
    return model::move_weights(bytes, move ? move : put_inside);
  });
}

bool Mended::shapes_follow_inputs() const {
  const Names by_numbers{"Compress", "If", "Loop", "NonMaxSuppression", "NonZero", "Unique"};
  return std::ranges::none_of(file_.info().ops,
                              [&](const auto& op) { return contains(by_numbers, op.first); });
}

}  // namespace whereon::backends
