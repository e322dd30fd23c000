#include "model/graph.hpp"

#include <set>

#include "core/tensor_proto.hpp"
#include "core/text.hpp"
#include "model/nodes.hpp"

namespace whereon::model {
namespace {

// The main graph and its subgraphs as one.
class Graph {
 public:
  using Use = std::pair<const Node*, std::size_t>;

  explicit Graph(const ModelFile& model) : nodes(model) { add(nodes.main); }

  /// The nodes that use a value, and as which of their inputs.
  std::vector<Use> uses_of(const std::string& value) const {
    return uses_.contains(value) ? uses_.at(value) : std::vector<Use>();
  }

  Nodes nodes;
  /// By the names under which nodes use them.
  std::map<std::string, protobuf::Reader> weights;

 private:
  void add(const Body& body) {
    weights.insert(body.weights.begin(), body.weights.end());
    for (const Node& node : body.nodes) {
      for (const Attribute& each : node.attributes) {
        if (each.body) add(*each.body);
        if (each.tensor && node.op == "Constant") weights.emplace(node.output(0), *each.tensor);
      }
      // A table that is stored small has the same rows once it is converted.
      if (node.is("Cast DequantizeLinear Identity") && weights.contains(node.input(0)))
        weights.emplace(node.output(0), weights.at(node.input(0)));
      for (std::size_t i = 0; i < node.inputs.size(); ++i)
        uses_[node.inputs[i]].emplace_back(&node, i);
    }
  }

  std::map<std::string, std::vector<Use>> uses_;
};

// Which of a node's inputs is the table, if its input `position` is an index.
std::optional<std::size_t> table_input(const Node& node, std::size_t position) {
  if (node.is("Gather GatherBlockQuantized"))
    return position == 1 ? std::optional<std::size_t>(0) : std::nullopt;
  if (node.op == "EmbedLayerNormalization" && position < 2) return position == 0 ? 2 : 4;
  return std::nullopt;
}

bool passes_values_on(const Graph& graph, const Node& node, std::size_t position) {
  const auto is_where = [](const auto& use) { return use.first->op == "Where"; };
  if (node.op == "Add")  // as exporters wrap a negative index around
    return std::ranges::all_of(graph.uses_of(node.output(0)), is_where);
  return node.op == "Concat" || (node.op == "Where" && position > 0) ||
         (position == 0 && node.is("Cast Expand Flatten Gather Identity Reshape Slice Split "
                                   "Squeeze Tile Transpose Unsqueeze"));
}

// Empty if the input also goes to a node that may not take every row's number.
std::optional<std::int64_t> rows_indexed_by(const Graph& graph, const std::string& input) {
  std::optional<std::int64_t> rows;
  std::set<std::string> seen{input};
  for (std::vector<std::string> open{input}; !open.empty();) {
    const auto uses = graph.uses_of(open.back());
    open.pop_back();
    for (const auto& [node, position] : uses) {
      if (const auto table = table_input(*node, position)) {
        if (*table >= node->inputs.size() || !graph.weights.contains(node->inputs[*table]))
          return {};
        const auto shape = read_weight(graph.weights.at(node->inputs[*table]).message()).shape;
        std::int64_t axis = node->integer("axis", node->integer("gather_axis"));
        if (axis < 0) axis += std::ssize(shape);
        if (axis < 0 || axis >= std::ssize(shape)) return {};
        rows = std::min(rows.value_or(INT64_MAX), shape[axis]);
      } else if (passes_values_on(graph, *node, position)) {
        std::ranges::copy_if(node->outputs, std::back_inserter(open),
                             [&](const auto& name) { return seen.insert(name).second; });
      } else if (!node->is("ArgMax Equal Greater GreaterOrEqual Less LessOrEqual Shape Size")) {
        return {};
      }
    }
  }
  return rows;
}

// The CPU adds the products of two neighbouring weights in 16 bits. Where it is not known which
// are neighbours, any two may be.
bool has_wide_pair(std::string_view values, const std::vector<std::int64_t>& shape,
                   std::string_view op) {
  const auto at = [&](std::size_t i) { return static_cast<std::int8_t>(values.at(i)); };
  const bool is_matrix = op.starts_with("MatMulInteger") && shape.size() == 2;
  if (values.empty() || (!is_matrix && op != "Conv"))
    return std::ranges::any_of(
        values, [](char each) { return std::abs(static_cast<std::int8_t>(each)) > 64; });
  const auto width = static_cast<std::size_t>(shape[1]);
  const std::size_t filter = values.size() / static_cast<std::size_t>(shape[0]);
  for (std::size_t i = is_matrix ? width : 0; i < values.size(); ++i) {
    // A filter is summed channel by channel at one place, and then at the next.
    const std::size_t places = filter / width;
    if (!is_matrix && i % filter == 0) continue;
    const std::size_t before = is_matrix             ? i - width
                               : i % filter < places ? i + filter - places - 1
                                                     : i - places;
    if (std::abs(at(i) + at(before)) > 128) return true;
  }
  return false;
}

}  // namespace

TableRows rows_indexed_by_inputs(const ModelFile& model) try {
  if (model.info().format != "onnx") return {};
  const Graph graph(model);
  TableRows found;
  for (const ValueInfo& input : model.info().inputs) {
    if (input.dtype != DType::int64 && input.dtype != DType::int32) continue;
    if (const auto rows = rows_indexed_by(graph, input.name); rows > 0) found[input.name] = *rows;
  }
  return found;
} catch (const std::exception&) {
  return {};
}

bool has_wide_int8_weights(const ModelFile& model) try {
  if (model.info().format != "onnx") return true;
  const Graph graph(model);
  const Names products{"MatMul", "Conv", "Gemm", "Attention", "LSTM"};
  for (const auto& [name, tensor] : graph.weights) {
    const Weight weight = read_weight(tensor.message());
    if (weight.dtype != DType::int8 || weight.shape.size() < 2) continue;
    for (const auto& use : graph.uses_of(name)) {
      const std::string& op = use.first->op;
      if (std::ranges::any_of(products, [&](auto part) { return mentions(op, part); }) &&
          has_wide_pair(raw_bytes(graph.nodes.values_of(tensor)), weight.shape, op))
        return true;
    }
  }
  return false;
} catch (const std::exception&) {
  return false;
}

}  // namespace whereon::model
