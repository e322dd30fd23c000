// The field numbers are those of onnx.proto.
#include "model/header.hpp"

#include <array>
#include <bitset>
#include <utility>

#include "core/shape.hpp"
#include "core/text.hpp"

namespace whereon::model {
namespace {

using protobuf::Reader;

constexpr std::size_t kMostValues = 1'000'000;

struct Way {
  Proto from;
  std::uint64_t field;
  Proto to;
};

constexpr auto kWaysToWeights = std::to_array<Way>({
    {Proto::model, 7, Proto::graph},
    {Proto::model, 25, Proto::function},
    {Proto::function, 7, Proto::node},
    {Proto::function, 11, Proto::attribute},
    {Proto::graph, 1, Proto::node},
    {Proto::graph, 5, Proto::tensor},
    {Proto::graph, 15, Proto::sparse},
    {Proto::node, 5, Proto::attribute},
    {Proto::attribute, 5, Proto::tensor},
    {Proto::attribute, 10, Proto::tensor},
    {Proto::attribute, 6, Proto::graph},
    {Proto::attribute, 11, Proto::graph},
    {Proto::attribute, 22, Proto::sparse},
    {Proto::attribute, 23, Proto::sparse},
    {Proto::sparse, 1, Proto::tensor},
    {Proto::sparse, 2, Proto::tensor},
});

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
        case 7: read_main_graph(model.message()); break;
        case 8: read_opset(model.message()); break;
        case 14: info.metadata.insert(read_entry(model.message())); break;
        default: look_into(model, Proto::model); break;
      }
      // clang-format on
    }
    // An input with an initializer has a default; before IR 4 every weight was listed as one.
    for (auto& input : info.inputs) input.optional |= initializers_.contains(input.name);
    if (info.ir_version < 4) std::erase_if(info.inputs, [](const auto& v) { return v.optional; });
    for (const auto& [file, size] : header_.external_sizes) info.external_data.push_back(file);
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

  void read_main_graph(Reader graph) {
    header_.has_graph = true;
    while (graph.next()) {
      // clang-format off
      switch (graph.field()) {
        case 2: header_.info.graph_name = graph.text(); break;
        case 5: initializers_.insert(read_tensor(graph.message()).name); break;
        case 11: header_.info.inputs.push_back(read_value(graph.message())); break;
        case 12: header_.info.outputs.push_back(read_value(graph.message())); break;
        default: look_into(graph, Proto::graph); break;
      }
      // clang-format on
      if (header_.info.inputs.size() + header_.info.outputs.size() > kMostValues)
        throw Malformed(strf("it has more than the limit of {} inputs and outputs", kMostValues));
    }
  }

  // Notes the weights, operators and casts in the field at which `outer` stands.
  void look_into(const Reader& outer, Proto outer_kind) {
    const auto kind = way_to_weights(outer_kind, outer.field());
    if (!kind) return;
    if (kind == Proto::tensor) return void(read_tensor(outer.message()));
    bool is_a_cast = false;
    std::bitset<32> seen;
    for (Reader inner = outer.message(); inner.next();) {
      const auto field = inner.field();
      if (kind == Proto::node && field == 4) ++header_.info.ops[inner.text()];
      if (kind == Proto::attribute && field == 1) is_a_cast = inner.bytes() == "to";
      if (is_a_cast && field == 3) header_.info.casts.insert(static_cast<DType>(inner.integer()));
      // Protobuf merges a message that is given twice. Only a forged model has one, to hide half
      // of a weight's description from a reader like this.
      if (kind == Proto::sparse ? field <= 2
                                : kind == Proto::attribute && (field == 5 || field == 22)) {
        if (seen[field]) throw Malformed("a weight is given in two pieces");
        seen[field] = true;
      }
      look_into(inner, *kind);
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

std::optional<Proto> way_to_weights(Proto from, std::uint64_t field) {
  for (const Way& way : kWaysToWeights) {
    if (way.from == from && way.field == field) return way.to;
  }
  return std::nullopt;
}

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
