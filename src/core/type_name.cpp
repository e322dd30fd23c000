#include "core/type_name.hpp"

#include "core/text.hpp"

namespace whereon {
namespace {

bool unwrap(std::string_view& text, std::string_view opening) {
  if (!text.starts_with(opening) || !text.ends_with('>')) return false;
  text = text.substr(opening.size(), text.size() - opening.size() - 1);
  return true;
}

DType dtype_named(std::string_view name) {
  auto number = static_cast<int>(DType::float6e3m2);
  while (number != 0 && to_string(static_cast<DType>(number)) != name) --number;
  return static_cast<DType>(number);
}

}  // namespace

TypeName::TypeName(std::string_view text) : optional(unwrap(text, "optional<")) {
  if (unwrap(text, "sequence<")) {
    kind = Tensor::Kind::sequence;
    inner = text;
  } else if (unwrap(text, "map<")) {
    kind = Tensor::Kind::map;
    dtype = dtype_named(text.substr(0, text.find(',')));
    inner = text.substr(text.find(',') + 1);
  } else if (dtype = dtype_named(text); dtype != DType::undefined) {
    kind = Tensor::Kind::tensor;
  }
}

std::optional<std::string> precision_name(DType floating) {
  if (floating == DType::undefined) return std::nullopt;
  return floating == DType::bfloat16 ? "bf16" : replace_all(to_string(floating), "float", "fp");
}

}  // namespace whereon
