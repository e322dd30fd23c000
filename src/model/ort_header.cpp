// The fields are numbered by their places in ONNX Runtime's ort.fbs.
#include "core/text.hpp"
#include "model/flatbuffers.hpp"
#include "model/header.hpp"

namespace whereon::model {
namespace {

using flatbuffers::Table;

DType dtype_in(const Table& table, int field) {
  return static_cast<DType>(table.number<std::int32_t>(field));
}

ValueInfo read_ort_type(const Table& type) {
  const Table inner = type.table(2);
  const auto kind = type.number<std::uint8_t>(1);
  if (kind == 2) return {.type = strf("sequence<{}>", read_ort_type(inner.table(0)).type)};
  if (kind == 3)
    return {.type = strf("map<{},{}>", to_string(dtype_in(inner, 0)),
                         read_ort_type(inner.table(1)).type)};
  if (kind != 1) return {.type = "undefined"};
  ValueInfo value{.dtype = dtype_in(inner, 0), .type = std::string(to_string(dtype_in(inner, 0)))};
  if (const Table shape = inner.table(1)) {
    value.shape.emplace();
    for (const Table& each : shape.tables(0)) {
      const Table dim = each.table(0);
      Dimension& dimension = value.shape->emplace_back(Dimension{.name = dim.text(2)});
      if (dim.number<std::int8_t>(0) == 1 && dim.number<std::int64_t>(1) >= 0)
        dimension.size = dim.number<std::int64_t>(1);
    }
  }
  return value;
}

void count_weight(const Table& tensor, ModelInfo& info) {
  tensor.require_bytes(4);
  const DType dtype = dtype_in(tensor, 3);
  if (const auto bytes = weight_size(tensor.text(0), dtype, tensor.integers(2)); bytes != 0)
    info.weight_bytes[dtype] += bytes;
}

void count_graph(const Table& graph, ModelInfo& info) {
  if (!graph) return;
  for (const Table& tensor : graph.tables(0)) count_weight(tensor, info);
  for (const Table& sparse : graph.tables(7)) count_weight(sparse.table(0), info);
  for (const Table& node : graph.tables(2)) {
    ++info.ops[node.text(5)];
    for (const Table& attribute : node.tables(10)) {
      if (const Table tensor = attribute.table(6)) count_weight(tensor, info);
      count_graph(attribute.table(7), info);
      if (attribute.text(0) == "to")
        info.casts.insert(static_cast<DType>(attribute.number<std::int64_t>(4)));
    }
  }
}

void read_interface(const Table& graph, Header& header) {
  std::map<std::string, Table> values;
  for (const Table& value : graph.tables(1)) values.emplace(value.text(0), value);
  for (const Table& tensor : graph.tables(0)) header.weights.insert(tensor.text(0));
  const auto declared = [&](const std::string& name) {
    if (!values.contains(name)) throw Malformed(strf("it does not declare {}", quote(name)));
    ValueInfo value = read_ort_type(values.at(name).table(2));
    value.name = name;
    return value;
  };
  for (const auto& name : graph.texts(5)) header.info.inputs.push_back(declared(name));
  for (const auto& name : graph.texts(6)) header.info.outputs.push_back(declared(name));
}

}  // namespace

bool is_ort_format(Source& source) { return source.size() >= 8 && source.view(4, 4) == "ORTM"; }

Header read_ort_header(Source& source) {
  flatbuffers::Buffer buffer{source};
  const Table session = Table::root(buffer);
  session.text(0);  // it is written first, and so lies last: a truncated file lacks it
  const Table model = session.table(1);
  const Table graph = model.table(7);
  Header header;
  header.has_graph = static_cast<bool>(graph);
  ModelInfo& info = header.info;
  info.format = "ort";
  info.ir_version = model.number<std::int64_t>(0);
  for (const Table& opset : model.tables(1)) {
    const std::string domain = opset.text(0);
    info.opsets[domain.empty() ? "ai.onnx" : domain] = opset.number<std::int64_t>(1);
  }
  info.producer = model.text(2);
  info.producer_version = model.text(3);
  info.domain = model.text(4);
  info.version = model.number<std::int64_t>(5);
  info.description = model.text(6);
  for (const Table& entry : model.tables(9)) info.metadata.emplace(entry.text(0), entry.text(1));
  count_graph(graph, info);
  read_interface(graph, header);
  return header;
}

}  // namespace whereon::model
