// {"name": nested lists}. JSON has no NaN or infinity: those are written as the strings "NaN",
// "Infinity" and "-Infinity", and read from those or from Python's bare words. A complex number
// is a list of its two parts.
// A sequence is a list, a map an object, and an absent value null.
#include "core/json.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "core/elements.hpp"
#include "core/logging.hpp"
#include "core/shape.hpp"
#include "core/text.hpp"
#include "core/type_name.hpp"
#include "core/within.hpp"
#include "tensor_files/formats.hpp"

namespace whereon::tensor_files {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr std::size_t kMostEmptyLists = 100'000'000;

std::string quote_bare_words(std::string text) {
  if (!mentions(text, "NaN") && !mentions(text, "Infinity")) return text;
  std::string result;
  result.reserve(text.size());
  bool in_string = false;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t length = in_string && rest.front() == '\\' ? 2 : 1;
    if (rest.front() == '"') in_string = !in_string;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && rest.starts_with(word)) length = word.size();
    }
    const auto piece = rest.substr(0, length);
    if (!in_string && length > 1) {
      result += strf("\"{}\"", piece);
    } else {
      result += piece;
    }
    rest.remove_prefix(piece.size());
  }
  return result;
}

// A decimal fraction is never exact. A whole number that changes, or one that vanishes, is news.
bool is_lost(const Number& given, const Number& stored) {
  const auto* real = std::get_if<double>(&stored);
  const auto* fraction = std::get_if<double>(&given);
  if (real == nullptr) return fraction != nullptr && std::fabs(*fraction) >= 0x1p53;
  if (fraction != nullptr) return *real == 0 && *fraction != 0;
  if (std::fabs(*real) >= 0x1p53)
    return strf("{:.0f}", *real) != std::visit([](auto whole) { return strf("{}", whole); }, given);
  return *real != to_double(given);
}

std::string string_text(const std::string& text) {
  if (is_utf8(text)) return dump(text);
  throw Error(ErrorCode::output, strf("JSON cannot hold {}, which is not UTF-8", quote(text)), {},
              {"write a .pb file"});
}

std::optional<Number> number_in(const Json& value) {
  if (value.is_boolean()) return std::int64_t{value.get<bool>() ? 1 : 0};
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value == "NaN") return std::nan("");
  if (value == "Infinity") return kInfinity;
  if (value == "-Infinity") return -kInfinity;
  return std::nullopt;
}

void collect(const Json& value, std::span<const std::int64_t> shape,
             std::vector<const Json*>& leaves) {
  if (shape.empty() && !value.is_array()) return leaves.push_back(&value);
  if (shape.empty() || !value.is_array() || std::cmp_not_equal(value.size(), shape.front())) {
    throw Error(ErrorCode::input, "its lists are ragged: lists at one depth need equal lengths");
  }
  for (const auto& item : value) collect(item, shape.subspan(1), leaves);
}

Tensor read_tensor(const Json& value, const ValueInfo& declared) {
  Shape shape;
  for (const Json* at = &value; at != nullptr && at->is_array();) {
    shape.push_back(static_cast<std::int64_t>(at->size()));
    at = at->empty() ? nullptr : &at->front();
  }
  std::vector<const Json*> leaves;
  collect(value, shape, leaves);
  if (leaves.empty()) {  // an empty list cannot show the dimensions below it
    for (auto axis = shape.size(); declared.shape && axis < declared.shape->size(); ++axis) {
      shape.push_back((*declared.shape)[axis].size.value_or(0));
    }
  } else if (numbers_per_element(declared.dtype) == 2) {
    if (shape.empty() || shape.back() != 2) {
      throw Error(ErrorCode::input, "a complex number is a list of its real and imaginary part");
    }
    shape.pop_back();
  }

  Tensor tensor(declared.dtype, shape);
  bool has_warned = false;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Json& leaf = *leaves[i];
    if (declared.dtype == DType::string && leaf.is_string()) {
      tensor.mutable_values<std::string>()[i] = leaf.get<std::string>();
      continue;
    }
    const auto number = declared.dtype == DType::string ? std::nullopt : number_in(leaf);
    if (!number || !store(tensor, i, *number)) {
      throw Error(ErrorCode::input,
                  strf("{} is not a valid {} value", show(leaf), to_string(declared.dtype)));
    }
    if (has_warned || !is_lost(*number, load(tensor, i))) continue;
    has_warned = true;
    const auto text = [](auto stored) { return strf("{}", stored); };
    log(Level::warning,
        strf(
            "{} in {} becomes {} as {}{}", show(leaf), quote(declared.name),
            std::visit(text, load(tensor, i)), to_string(declared.dtype),
            is_floating(declared.dtype) ? "" : "; write it as a whole number to keep every digit"));
  }
  return tensor;
}

Tensor read_value(const Json& value, const ValueInfo& declared) {
  const TypeName type(declared.type);
  const ValueInfo inner{
      .name = declared.name, .dtype = TypeName(type.inner).dtype, .type = std::string(type.inner)};
  if (value.is_null() && type.optional) return {};
  if (type.kind == Tensor::Kind::tensor) return read_tensor(value, declared);
  if (type.kind == Tensor::Kind::sequence && value.is_array()) {
    std::vector<Tensor> items;
    for (const Json& item : value) items.push_back(read_value(item, inner));
    return Tensor::sequence(std::move(items));
  }
  if (type.kind != Tensor::Kind::map || !value.is_object())
    throw Error(ErrorCode::input, strf("{} is not a valid {}", show(value), declared.type));
  Json keys = Json::array();
  Json values = Json::array();
  for (const auto& [key, item] : value.items()) {
    const auto number = type.dtype == DType::string ? std::nullopt : parse_integer(key);
    keys.push_back(number ? Json(*number) : Json(key));
    values.push_back(item);
  }
  return Tensor::map(read_tensor(keys, {.dtype = type.dtype}), read_tensor(values, inner));
}

std::string number_text(const Tensor& tensor, std::size_t index) {
  const Number number = load(tensor, index);
  if (tensor.dtype() == DType::boolean)
    return number == Number(std::uint64_t{0}) ? "false" : "true";
  const auto* real = std::get_if<double>(&number);
  if (real == nullptr) return std::visit([](auto value) { return strf("{}", value); }, number);
  if (std::isnan(*real)) return "\"NaN\"";
  if (std::isinf(*real)) return *real > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  const bool is_double = tensor.dtype() == DType::float64 || tensor.dtype() == DType::complex128;
  const std::string text = is_double ? strf("{}", *real) : strf("{}", static_cast<float>(*real));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

void write_lists(const Tensor& tensor, std::span<const std::int64_t> shape, std::size_t& index,
                 const Write& write) {
  if (shape.empty()) {
    return write(tensor.dtype() == DType::string
                     ? string_text(tensor.values<std::string>()[index++])
                     : number_text(tensor, index++));
  }
  write("[");
  for (std::int64_t i = 0; i < shape.front(); ++i) {
    if (i != 0) write(", ");
    write_lists(tensor, shape.subspan(1), index, write);
  }
  write("]");
}

void write_value(const Tensor& value, const Write& write) {
  const auto items = value.items();
  std::size_t index = 0;
  if (value.kind() == Tensor::Kind::none) return write("null");
  if (value.kind() == Tensor::Kind::tensor) {
    Shape shape = value.shape();
    if (numbers_per_element(value.dtype()) == 2) shape.push_back(2);
    const std::span outer(shape.begin(), std::ranges::find(shape, 0));
    if (value.size() == 0 && element_count(outer).value_or(SIZE_MAX) > kMostEmptyLists) {
      throw Error(
          ErrorCode::output,
          strf("{} exceeds the JSON limit of {} empty lists", value.describe(), kMostEmptyLists),
          {}, {"write a .npz or .pb file"});
    }
    return write_lists(value, shape, index, write);
  }
  const bool is_map = value.kind() == Tensor::Kind::map;
  write(is_map ? "{" : "[");
  for (std::size_t i = 0; i < (is_map ? items[0].size() : items.size()); ++i) {
    if (i != 0) write(", ");
    if (!is_map) {
      write_value(items[i], write);
      continue;
    }
    write(string_text(items[0].dtype() == DType::string ? items[0].values<std::string>()[i]
                                                        : number_text(items[0], i)) +
          ": ");
    write_lists(items[1], {}, index, write);
  }
  write(is_map ? "}" : "]");
}

}  // namespace

std::vector<NamedTensor> read_json(const std::string& bytes, const Expected& expected,
                                   const ValueInfo* lone) {
  if (bytes.size() > kLargestJson) {
    throw Error(ErrorCode::input,
                strf("it is larger than the limit of {} for JSON", human_size(kLargestJson)), {},
                {"save it as .npy or .npz"});
  }
  const Json json = parse_json(quote_bare_words(bytes), {ErrorCode::input, SIZE_MAX});
  const auto read_as = [&](const Json& value, const ValueInfo& declared) {
    return NamedTensor{declared.name, within(strf("{} {}", expected.role, quote(declared.name)),
                                             [&] { return read_value(value, declared); })};
  };
  if (!json.is_object()) {
    if (lone != nullptr) return {read_as(json, *lone)};
    throw Error(ErrorCode::input, strf("it does not say which {} it is", expected.role), {},
                {"write {\"name\": [...]}, or give it as NAME=FILE"});
  }
  std::vector<NamedTensor> tensors;
  for (const auto& [name, value] : json.items()) {
    const auto declared = std::ranges::find(expected.values, name, &ValueInfo::name);
    if (declared == expected.values.end()) throw expected.unknown(name);
    tensors.push_back(read_as(value, *declared));
  }
  return tensors;
}

void write_json(const Tensors& tensors, const Write& write) {
  std::string_view separator = "\n";
  write("{");
  for (const auto& [name, tensor] : tensors) {
    write(strf("{}  {}: ", separator, string_text(name)));
    write_value(tensor, write);
    separator = ",\n";
  }
  write("\n}\n");
}

}  // namespace whereon::tensor_files
