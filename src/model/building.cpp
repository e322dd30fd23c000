// The field numbers are those of onnx.proto.
#include "model/building.hpp"

#include "core/tensor_proto.hpp"
#include "core/text.hpp"
#include "core/type_name.hpp"

namespace whereon::model {
namespace {

using protobuf::field;
using protobuf::Reader;

std::string as_read(const std::vector<Reader>& fields) {
  std::string bytes;
  for (const Reader& each : fields) bytes += each.whole();
  return bytes;
}

std::string encode_declaration(const ValueInfo& value) {
  std::string shape;
  for (const auto& [size, name] : value.shape.value_or(std::vector<Dimension>()))
    shape += field(1, size ? field(1, *size) : name.empty() ? "" : field(2, name));
  const bool is_sequence = value.type.starts_with("sequence");
  const DType dtype = is_sequence ? TypeName(TypeName(value.type).inner).dtype : value.dtype;
  const std::string tensor =
      field(1, field(1, static_cast<int>(dtype)) + (value.shape ? field(2, shape) : ""));
  return field(1, value.name) + field(2, is_sequence ? field(4, field(1, tensor)) : tensor);
}

std::string encode_added_outputs(const Body& body) {
  std::string bytes;
  if (body.added_output)
    bytes += field(12, encode_declaration(declared_tensor(*body.added_output, {}, DType::int32)));
  for (const auto& [name, dtype] : body.exposed)
    bytes += field(12, encode_declaration({name, dtype}));
  return bytes;
}

std::string encode_nodes(const std::vector<Node>& nodes) {
  std::string bytes;
  for (const Node& node : nodes) {
    std::string fields = field(3, node.name) + field(4, node.op) + field(7, node.domain);
    for (const auto& name : node.inputs) fields += field(1, name);
    for (const auto& name : node.outputs) fields += field(2, name);
    for (const Attribute& each : node.attributes) {
      std::string attribute = field(1, each.name) + as_read(each.rest) + each.encoded;
      if (const auto& body = each.body) {
        attribute +=
            field(6, encode_nodes(body->nodes) + as_read(body->rest) + encode_added_outputs(*body));
      }
      fields += field(5, attribute);
    }
    bytes += field(1, fields);
  }
  return bytes;
}

std::string encode_graph(NewGraph graph) {
  for (Node& node : graph.nodes) {
    if (node.name.empty()) node.name = node.output(0);
  }
  std::string bytes = encode_nodes(graph.nodes) + field(2, graph.name);
  for (const NamedTensor& weight : graph.weights) bytes += field(5, encode_pb(weight));
  bytes += field(10, graph.description);
  for (const ValueInfo& input : graph.inputs) bytes += field(11, encode_declaration(input));
  for (const ValueInfo& output : graph.outputs) bytes += field(12, encode_declaration(output));
  return bytes;
}

}  // namespace

std::string build_model(const NewGraph& graph, const About& about) {
  const int ir_version = about.opset < 19 ? 8 : 9;
  std::string bytes = field(1, ir_version) + field(2, about.producer) + field(4, about.domain) +
                      field(5, about.version) + field(6, about.description) +
                      field(7, encode_graph(graph)) + field(8, field(2, about.opset));
  for (const auto& [key, value] : about.metadata)
    bytes += field(14, field(1, key) + field(2, value));
  return bytes;
}

ValueInfo declared_tensor(std::string name, const Shape& shape, DType dtype) {
  std::vector<Dimension> sizes;
  for (const auto size : shape) sizes.push_back(size < 0 ? Dimension{{}, "rows"} : Dimension{size});
  return {.name = std::move(name), .dtype = dtype, .shape = std::move(sizes)};
}

Attribute integer_attribute(std::string name, std::int64_t value) {
  return {.name = std::move(name), .integers = {value}, .encoded = field(3, value) + field(20, 2)};
}

Attribute list_attribute(std::string name, const std::vector<std::int64_t>& values) {
  std::string encoded;
  for (const std::int64_t value : values) encoded += field(8, value);
  return {.name = std::move(name), .integers = values, .encoded = encoded + field(20, 7)};
}

Attribute tensor_attribute(std::string name, const Tensor& value) {
  return {.name = std::move(name), .encoded = field(5, encode_pb({"", value})) + field(20, 4)};
}

Attribute graph_attribute(std::string name, const NewGraph& graph) {
  return {.name = std::move(name), .encoded = field(6, encode_graph(graph)) + field(20, 5)};
}

Node cast_node(std::string input, DType dtype, std::string output) {
  return {.op = "Cast",
          .inputs = {std::move(input)},
          .outputs = {std::move(output)},
          .attributes = {integer_attribute("to", static_cast<int>(dtype))}};
}

std::string build_outline(NewGraph graph, About about) {
  const auto own = [](const char* name) { return strf("whereon's {}", name); };
  graph.nodes = {{"Constant", {}, {own("one")}, {list_attribute("value_ints", {1})}},
                 cast_node(own("one"), DType::boolean, own("true")),
                 {"Compress", {own("one"), own("true")}, {own("sizes")}},
                 {"Reshape", {own("one"), own("sizes")}, {own("unknown")}}};
  const Names inputs = names_of(graph.inputs);
  std::set<std::string_view> made(inputs.begin(), inputs.end());
  for (const ValueInfo& output : graph.outputs) {
    if (made.insert(output.name).second)
      graph.nodes.push_back(cast_node(own("unknown"), output.dtype, output.name));
  }
  about.opset = 19;  // whose Cast knows the 8-bit floats
  return build_model(graph, about);
}

// Protobuf merges a graph that comes in pieces, so the weights need not be gathered twice.
std::string Nodes::encode() const {
  std::string bytes =
      field(7, encode_nodes(main.nodes));  // OpenVINO looks for it before a second opset
  bytes.reserve((2 * bytes.size()) + source_.size());
  bytes += as_read(rest_);
  for (const auto& [domain, opset] : imports_) {
    if (!model_.info().opsets.contains(domain)) bytes += field(8, opset.bytes());
  }
  for (const Reader& each : main.rest) bytes += field(7, each.whole());
  bytes += field(7, encode_added_outputs(main));
  return bytes;
}

}  // namespace whereon::model
