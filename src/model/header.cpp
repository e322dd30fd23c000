// The field numbers are those of onnx.proto.
#include "model/header.hpp"

#include <utility>

#include "core/shape.hpp"
#include "core/text.hpp"

namespace whereon::model {
namespace {

using protobuf::Reader;

constexpr std::size_t kMostValues = 1'000'000;

// Protobuf merges a message that is given twice. Only a forged model has one, to hide half of a
// weight's description from a reader like this.
void expect_once(bool& seen) {
  if (std::exchange(seen, true)) throw Malformed("a weight is given in two pieces");
}

std::pair<std::string, std::string> read_entry(Reader entry) {
  std::pair<std::string, std::string> pair;
  while (entry.next()) {
    if (entry.field() == 1) pair.first = entry.text();
    if (entry.field() == 2) pair.second = entry.text();
  }
  return pair;
}

std::vector<Dimension> read_shape(Reader shape) {
  std::vector<Dimension> dimensions;
  while (shape.next()) {
    if (shape.field() != 1) continue;
    Dimension& dimension = dimensions.emplace_back();
    for (Reader dim = shape.message(); dim.next();) {
      // Some exporters write -1 for a free dimension.
      if (dim.field() == 1 && dim.integer() >= 0) dimension.size = dim.integer();
      if (dim.field() == 2) dimension.name = dim.text();
    }
  }
  return dimensions;
}

ValueInfo read_type(Reader type);

ValueInfo read_tensor_type(Reader tensor) {
  ValueInfo value;
  while (tensor.next()) {
    if (tensor.field() == 1) value.dtype = static_cast<DType>(tensor.integer());
    if (tensor.field() == 2) value.shape = read_shape(tensor.message());
  }
  value.type = to_string(value.dtype);
  return value;
}

ValueInfo read_element_type(Reader container, std::uint64_t field) {
  while (container.next()) {
    if (container.field() == field) return read_type(container.message());
  }
  return {.type = "undefined"};
}

ValueInfo read_map_type(const Reader& map) {
  DType key = DType::undefined;
  for (Reader fields = map; fields.next();) {
    if (fields.field() == 1) key = static_cast<DType>(fields.integer());
  }
  return {.type = strf("map<{},{}>", to_string(key), read_element_type(map, 2).type)};
}

ValueInfo read_type(Reader type) {
  while (type.next()) {
    switch (type.field()) {
      case 1:
        return read_tensor_type(type.message());
      case 4:
        return {.type = strf("sequence<{}>", read_element_type(type.message(), 1).type)};
      case 5:
        return read_map_type(type.message());
      case 8:
        return {.type = strf("sparse<{}>", read_tensor_type(type.message()).type)};
      case 9: {
        ValueInfo value = read_element_type(type.message(), 1);
        value.type = strf("optional<{}>", value.type);
        value.optional = true;
        return value;
      }
      default:
        break;
    }
  }
  return {.type = "undefined"};
}

class HeaderReader {
 public:
  Header read(Reader model) && {
    ModelInfo& info = header_.info;
    while (model.next()) {
      // clang-format off
      switch (model.field()) {
        case 1: info.ir_version = model.integer(); break;
        case 2: info.producer = model.text(); break;
        case 3: info.producer_version = model.text(); break;
        case 4: info.domain = model.text(); break;
        case 5: info.version = model.integer(); break;
        case 6: info.description = model.text(); break;
        case 7: read_graph(model.message(), true); break;
        case 8: read_opset(model.message()); break;
        case 14: info.metadata.insert(read_entry(model.message())); break;
        case 25: read_function(model.message()); break;
        default: break;
      }
      // clang-format on
    }
    // An input with an initializer has a default; before IR 4 every weight was listed as one.
    for (auto& input : info.inputs) input.optional |= initializers_.contains(input.name);
    if (info.ir_version < 4) std::erase_if(info.inputs, [](const auto& v) { return v.optional; });
    for (const auto& [file, size] : header_.external_sizes) info.external_data.push_back(file);
    header_.weight_names.assign(initializers_.begin(), initializers_.end());
    return std::move(header_);
  }

 private:
  void read_opset(Reader opset) {
    std::string domain;
    std::int64_t version = 0;
    while (opset.next()) {
      if (opset.field() == 1) domain = opset.text();
      if (opset.field() == 2) version = opset.integer();
    }
    header_.info.opsets[domain.empty() ? "ai.onnx" : domain] = version;
  }

  void read_graph(Reader graph, bool is_main) {
    header_.has_graph = true;
    while (graph.next()) {
      if (graph.field() == 1) read_node(graph.message());
      if (graph.field() == 5) {
        Weight weight = read_tensor(graph.message());
        if (is_main) initializers_.insert(std::move(weight.name));
      }
      if (graph.field() == 15) read_sparse_tensor(graph.message());
      if (!is_main) continue;
      if (graph.field() == 2) header_.info.graph_name = graph.text();
      if (graph.field() == 11) header_.info.inputs.push_back(read_value(graph.message()));
      if (graph.field() == 12) header_.info.outputs.push_back(read_value(graph.message()));
      if (header_.info.inputs.size() + header_.info.outputs.size() > kMostValues)
        throw Malformed(strf("it has more than the limit of {} inputs and outputs", kMostValues));
    }
  }

  void read_function(Reader function) {
    while (function.next()) {
      if (function.field() == 7) read_node(function.message());
      if (function.field() == 11) read_attribute(function.message());
    }
  }

  void read_node(Reader node) {
    while (node.next()) {
      if (node.field() == 4) ++header_.info.ops[node.text()];
      if (node.field() == 5) read_attribute(node.message());
    }
  }

  // Weights also sit in Constant nodes and in subgraphs.
  void read_attribute(Reader attribute) {
    bool has_tensor = false;
    std::string name;
    while (attribute.next()) {
      const auto field = attribute.field();
      if (field == 1) name = attribute.bytes();
      if (field == 3 && name == "to")
        header_.info.casts.insert(static_cast<DType>(attribute.integer()));
      if (field == 5 || field == 22) expect_once(has_tensor);
      if (field == 5 || field == 10) read_tensor(attribute.message());
      if (field == 6 || field == 11) read_graph(attribute.message(), false);
      if (field == 22 || field == 23) read_sparse_tensor(attribute.message());
    }
  }

  void read_sparse_tensor(Reader sparse) {
    bool has_values = false;
    bool has_indices = false;
    while (sparse.next()) {
      if (sparse.field() > 2) continue;
      expect_once(sparse.field() == 1 ? has_values : has_indices);
      read_tensor(sparse.message());
    }
  }

  Weight read_tensor(const Reader& tensor) {
    Weight weight = read_weight(tensor);
    if (weight.bytes != 0) header_.info.weight_bytes[weight.dtype] += weight.bytes;
    if (weight.location) {
      auto& size = header_.external_sizes[*weight.location];
      size = std::max(size, weight.offset + weight.bytes);
    }
    return weight;
  }

  Header header_;
  std::set<std::string> initializers_;
};

}  // namespace

std::uint64_t weight_size(const std::string& name, DType dtype,
                          std::span<const std::int64_t> shape) {
  const auto count = shape.size() <= kMostDimensions ? element_count(shape) : std::nullopt;
  if (!count) throw Malformed(strf("the weight {} has an invalid shape", quote(name)));
  return dtype == DType::string ? 0 : storage_bytes(dtype, *count);
}

ValueInfo read_value(Reader fields) {
  ValueInfo value{.type = "undefined"};
  std::string name;
  while (fields.next()) {
    if (fields.field() == 1) name = fields.text();
    if (fields.field() == 2) value = read_type(fields.message());
  }
  value.name = std::move(name);
  return value;
}

Weight read_weight(Reader tensor) {
  Weight weight;
  Entries external;
  bool is_external = false;
  while (tensor.next()) {
    if (tensor.field() == 1) tensor.append_integers(weight.shape);
    if (tensor.field() == 2) weight.dtype = static_cast<DType>(tensor.integer());
    if (tensor.field() == 8) weight.name = tensor.text();
    if (tensor.field() == 13) {
      auto [key, value] = read_entry(tensor.message());
      external[key] = std::move(value);
    }
    if (tensor.field() == 14) is_external |= static_cast<std::int32_t>(tensor.integer()) == 1;
  }
  weight.bytes = weight_size(weight.name, weight.dtype, weight.shape);
  if (!is_external) return weight;
  const auto offset =
      external["offset"].empty() ? 0 : parse_integer(external["offset"]).value_or(-1);
  if (offset < 0) throw Malformed(strf("the weight {} has an invalid offset", quote(weight.name)));
  weight.location = external["location"];
  weight.offset = static_cast<std::uint64_t>(offset);
  return weight;
}

Header read_header(Source& source) { return HeaderReader().read(Reader(source)); }

}  // namespace whereon::model
