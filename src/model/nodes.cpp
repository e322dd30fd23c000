// The field numbers are those of onnx.proto.
#include "model/nodes.hpp"

#include "core/tensor_proto.hpp"
#include "core/text.hpp"

namespace whereon::model {
namespace {

using protobuf::Reader;

void decode_body(Reader fields, Body& body);

Attribute decode_attribute(Reader fields) {
  Attribute attribute;
  while (fields.next()) {
    const auto number = fields.field();
    if (number == 1) attribute.name = fields.text();
    if (number == 3 || number == 8) fields.append_integers(attribute.integers);
    if (number == 4) attribute.text = fields.bytes();
    if (number == 5) attribute.tensor = fields;
    if (number == 6)
      decode_body(fields.message(), attribute.body ? *attribute.body : attribute.body.emplace());
    if (number == 21) attribute.refers_to = fields.text();
    if (number != 1 && number != 6) attribute.rest.push_back(fields);
  }
  return attribute;
}

Node decode_node(Reader fields) {
  Node node;
  while (fields.next()) {
    if (fields.field() == 1) node.inputs.push_back(fields.text());
    if (fields.field() == 2) node.outputs.push_back(fields.text());
    if (fields.field() == 3) node.name = fields.text();
    if (fields.field() == 4) node.op = fields.text();
    if (fields.field() == 5) node.attributes.push_back(decode_attribute(fields.message()));
    if (fields.field() == 7) node.domain = fields.text();
    if (fields.field() == 8 && fields.size() != 0) node.op += ":" + fields.text();  // an overload
  }
  return node;
}

// It adds to `body`, since protobuf merges a graph that comes in pieces.
void decode_body(Reader fields, Body& body) {
  while (fields.next()) {
    const auto number = fields.field();
    if (number == 1) body.nodes.push_back(decode_node(fields.message()));
    if (number == 5) body.weights.emplace(read_weight(fields.message()).name, fields);
    if (number == 11) body.inputs.push_back(read_value(fields.message()));
    if (number == 12) body.outputs.push_back(read_value(fields.message()).name);
    if (number != 1) body.rest.push_back(fields);
  }
}

class Functions {
 public:
  void add(Reader fields, std::map<std::string, Reader>& imports) {
    Function function;
    std::string overload;
    while (fields.next()) {
      const auto number = fields.field();
      if (number == 1) function.call.op = fields.text();
      if (number == 4) function.call.inputs.push_back(fields.text());
      if (number == 5) function.call.outputs.push_back(fields.text());
      if (number == 7) function.body.nodes.push_back(decode_node(fields.message()));
      if (number == 9) imports.emplace(domain_of(fields.message()), fields);
      if (number == 10) function.call.domain = fields.text();
      if (number == 11) function.call.attributes.push_back(decode_attribute(fields.message()));
      if (number == 13 && fields.size() != 0) overload = ":" + fields.text();
    }
    const std::pair key(function.call.domain, function.call.op + overload);
    all_.emplace(key, std::move(function));
  }

  void expand(Body& body, int depth = 0) {
    constexpr int kDeepestCall = 64;
    constexpr std::size_t kMostCalls = 1'000'000;
    if (depth > kDeepestCall || calls_ > kMostCalls) throw Malformed("its functions never end");
    for (Node& node : std::exchange(body.nodes, {})) {
      const auto found = all_.find({node.domain, node.op});
      if (found == all_.end()) {
        for (Attribute& each : node.attributes) {
          if (each.body) expand(*each.body, depth + 1);
        }
        body.nodes.push_back(std::move(node));
        continue;
      }
      Body called = found->second.body;
      bind(called, node, found->second.call, strf("whereon/call{}/", ++calls_));
      expand(called, depth + 1);
      append(body.nodes, called.nodes);
    }
  }

 private:
  struct Function {
    /// Its parameters, and the defaults of its attributes.
    Node call;
    Body body;
  };

  // What a subgraph declares keeps its name, since that is written as it was read.
  static void bind(Body& body, const Node& call, const Node& formal, const std::string& prefix,
                   std::vector<std::string> kept = {""}) {
    for (const ValueInfo& input : body.inputs) kept.push_back(input.name);
    for (const auto& weight : body.weights) kept.push_back(weight.first);
    append(kept, body.outputs);
    const auto rename = [&](std::string& name) {
      const std::size_t in = std::ranges::find(formal.inputs, name) - formal.inputs.begin();
      const std::size_t out = std::ranges::find(formal.outputs, name) - formal.outputs.begin();
      if (contains(kept, name)) return;
      const bool is_returned = out < formal.outputs.size() && !call.output(out).empty();
      name = in < formal.inputs.size() ? call.input(in)
             : is_returned             ? call.output(out)
                                       : prefix + name;
    };
    for (Node& node : body.nodes) {
      if (!node.name.empty()) node.name = prefix + node.name;
      std::ranges::for_each(node.inputs, rename);
      std::ranges::for_each(node.outputs, rename);
      for (Attribute& each : std::exchange(node.attributes, {})) {
        if (each.body) bind(*each.body, call, formal, prefix, kept);
        const Attribute* given = each.refers_to.empty() ? &each : call.find(each.refers_to);
        if (given == nullptr) given = formal.find(each.refers_to);
        if (given != nullptr) node.attributes.emplace_back(*given).name = each.name;
      }
    }
  }

  std::map<std::pair<std::string, std::string>, Function> all_;
  std::size_t calls_ = 0;
};

}  // namespace

bool Node::is(std::string_view operators) const {
  for (auto at = operators.find(op); at != std::string::npos; at = operators.find(op, at + 1)) {
    const std::string_view rest = operators.substr(at + op.size());
    if ((at == 0 || operators[at - 1] == ' ') && (rest.empty() || rest[0] == ' ')) return true;
  }
  return false;
}

const Attribute* Node::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::vector<std::int64_t> Node::integers(std::string_view attribute) const {
  const Attribute* found = find(attribute);
  return found != nullptr ? found->integers : std::vector<std::int64_t>();
}

std::int64_t Node::integer(std::string_view attribute, std::int64_t otherwise) const {
  return find(attribute) != nullptr ? nth(attribute, 0, 0) : otherwise;
}

std::int64_t Node::nth(std::string_view attribute, std::size_t at, std::int64_t otherwise) const {
  const auto all = integers(attribute);
  return at < all.size() ? all[at] : otherwise;
}

std::string Node::text(std::string_view attribute) const {
  const Attribute* found = find(attribute);
  return found != nullptr ? found->text : "";
}

void for_each_body(const Body& body, const std::function<void(const Body&)>& visit) {
  for (const Node& node : body.nodes) {
    for (const Attribute& each : node.attributes) {
      if (each.body) for_each_body(*each.body, visit);
    }
  }
  visit(body);
}

Nodes::Nodes(const ModelFile& model) : model_(model), source_(model.source()) {
  Functions functions;
  for (Reader fields(source_); fields.next();) {
    if (fields.field() == 7) decode_body(fields.message(), main);
    if (fields.field() == 25) functions.add(fields.message(), imports_);
    if (fields.field() != 7 && fields.field() != 25) rest_.push_back(fields);
  }
  functions.expand(main);
}

Tensor Nodes::values_of(const protobuf::Reader& tensor) const {
  const Weight weight = read_weight(tensor.message());
  if (!weight.location) return read_pb(tensor.bytes()).tensor;
  const std::string values = model_.read_external(weight);
  return Tensor::borrow(weight.dtype, weight.shape, values.data(), values.size()).clone();
}

}  // namespace whereon::model
