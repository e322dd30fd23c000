// The field numbers are those of onnx.proto.
#include "model/header.hpp"

#include <array>
#include <bitset>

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

// These are for small messages, since each reads all the fields. The last of its number counts.
std::optional<Reader> field_in(Reader message, std::uint64_t number) {
  std::optional<Reader> found;
  while (message.next()) {
    if (message.field() == number) found = message;
  }
  return found;
}

std::string text_in(const Reader& message, std::uint64_t number) {
  const auto field = field_in(message, number);
  return field ? field->text() : "";
}

std::int64_t integer_in(const Reader& message, std::uint64_t number, std::int64_t otherwise = 0) {
  const auto field = field_in(message, number);
  return field ? field->integer() : otherwise;
}

ValueInfo read_tensor_type(const Reader& tensor) {
  const auto dtype = static_cast<DType>(integer_in(tensor, 1));
  ValueInfo value{.dtype = dtype, .type = std::string(to_string(dtype))};
  const auto shape = field_in(tensor, 2);
  if (!shape) return value;
  auto& dimensions = value.shape.emplace();
  for (Reader each = shape->message(); each.next();) {
    if (each.field() != 1) continue;
    // Some exporters write -1 for a free dimension.
    const std::int64_t size = integer_in(each.message(), 1, -1);
    dimensions.push_back(
        {size >= 0 ? std::optional(size) : std::nullopt, text_in(each.message(), 2)});
  }
  return value;
}

// The TypeProto in that field.
ValueInfo type_in(const Reader& message, std::uint64_t number) {
  const auto type = field_in(message, number);
  if (!type) return {.type = "undefined"};
  for (Reader kind = type->message(); kind.next();) {
    switch (kind.field()) {
      case 1:
        return read_tensor_type(kind.message());
      case 4:
        return {.type = strf("sequence<{}>", type_in(kind.message(), 1).type)};
      case 5:
        return {.type =
                    strf("map<{},{}>", to_string(static_cast<DType>(integer_in(kind.message(), 1))),
                         type_in(kind.message(), 2).type)};
      case 8:
        return {.type = strf("sparse<{}>", read_tensor_type(kind.message()).type)};
      case 9: {
        ValueInfo value = type_in(kind.message(), 1);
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

// Returns its name.
std::string note_weight(const Reader& tensor, Header& header) {
  const Weight weight = read_weight(tensor);
  if (weight.bytes != 0) header.info.weight_bytes[weight.dtype] += weight.bytes;
  if (weight.location) {
    auto& size = header.external_sizes[*weight.location];
    size = std::max(size, weight.offset + weight.bytes);
  }
  return weight.name;
}

// Notes the weights, operators and casts in the field at which `outer` stands.
void look_into(const Reader& outer, Proto outer_kind, Header& header) {
  const auto kind = way_to_weights(outer_kind, outer.field());
  if (!kind) return;
  if (kind == Proto::tensor) return void(note_weight(outer.message(), header));
  bool is_a_cast = false;
  std::bitset<32> seen;
  for (Reader inner = outer.message(); inner.next();) {
    const auto field = inner.field();
    if (kind == Proto::node && field == 4) ++header.info.ops[inner.text()];
    if (kind == Proto::attribute && field == 1) is_a_cast = inner.bytes() == "to";
    if (is_a_cast && field == 3) header.info.casts.insert(static_cast<DType>(inner.integer()));
    // Protobuf merges a message that is given twice. Only a forged model has one, to hide half
    // of a weight's description from a reader like this.
    if (kind == Proto::sparse ? field <= 2
                              : kind == Proto::attribute && (field == 5 || field == 22)) {
      if (seen[field]) throw Malformed("a weight is given in two pieces");
      seen[field] = true;
    }
    look_into(inner, *kind, header);
  }
}

void read_main_graph(Reader graph, Header& header) {
  ModelInfo& info = header.info;
  while (graph.next()) {
    // clang-format off
    switch (graph.field()) {
      case 2: info.graph_name = graph.text(); break;
      case 5: header.weights.insert(note_weight(graph.message(), header)); break;
      case 11: info.inputs.push_back(read_value(graph.message())); break;
      case 12: info.outputs.push_back(read_value(graph.message())); break;
      default: look_into(graph, Proto::graph, header); break;
    }
    // clang-format on
    if (info.inputs.size() + info.outputs.size() > kMostValues)
      throw Malformed(strf("it has more than the limit of {} inputs and outputs", kMostValues));
  }
}

Header read_onnx_header(Source& source) {
  Header header;
  ModelInfo& info = header.info;
  for (Reader model(source); model.next();) {
    // clang-format off
    switch (model.field()) {
      case 1: info.ir_version = model.integer(); break;
      case 2: info.producer = model.text(); break;
      case 3: info.producer_version = model.text(); break;
      case 4: info.domain = model.text(); break;
      case 5: info.version = model.integer(); break;
      case 6: info.description = model.text(); break;
      case 7: read_main_graph(model.message(), header); header.has_graph = true; break;
      case 8: info.opsets[domain_of(model.message())] = integer_in(model.message(), 2); break;
      case 14: info.metadata.emplace(text_in(model.message(), 1), text_in(model.message(), 2)); break;
      default: look_into(model, Proto::model, header); break;
    }
    // clang-format on
  }
  return header;
}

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

std::string domain_of(const Reader& opset) {
  const std::string domain = text_in(opset, 1);
  return domain.empty() ? "ai.onnx" : domain;
}

ValueInfo read_value(const Reader& fields) {
  ValueInfo value = type_in(fields, 2);
  value.name = text_in(fields, 1);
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
    if (tensor.field() == 13) external[text_in(tensor.message(), 1)] = text_in(tensor.message(), 2);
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

Header read_header(Source& source) {
  Header header = is_ort_format(source) ? read_ort_header(source) : read_onnx_header(source);
  ModelInfo& info = header.info;
  if (!header.has_graph) throw Malformed("it has no graph");
  if (info.opsets.empty()) throw Malformed("it declares no opset; is it truncated?");
  // An input with an initializer has a default; before IR 4 every weight was listed as one.
  for (auto& input : info.inputs) input.optional |= header.weights.contains(input.name);
  if (info.ir_version < 4) std::erase_if(info.inputs, [](const auto& v) { return v.optional; });
  for (const auto& [file, size] : header.external_sizes) info.external_data.push_back(file);
  return header;
}

}  // namespace whereon::model
