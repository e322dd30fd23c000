#include <cmath>

#include "core/text.hpp"
#include "settings/keys.hpp"
#include "settings/toml_library.hpp"

namespace whereon {
namespace {

// toml++ limits nested values, but recurses without a limit through the parts of a dotted key.
constexpr std::ptrdiff_t kMostDotsInALine = 1000;

Json as_json(const toml::node& node, JsonLimits& limits, std::size_t depth = 0) {
  limits.check_depth(depth);
  if (const auto* table = node.as_table()) {
    limits.count_keys(table->size());
    Json::object_t object;
    object.reserve(table->size());
    for (const auto& [key, value] : *table)  // not by key, which would search them all
      object.emplace_back(std::string(key.str()), as_json(value, limits, depth + 1));
    return object;
  }
  if (const auto* array = node.as_array()) {
    Json list = Json::array();
    for (const auto& item : *array) list.push_back(as_json(item, limits, depth + 1));
    return list;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* real = node.as_floating_point()) {
    if (std::isfinite(real->get())) return real->get();
    throw Error(ErrorCode::config,
                strf("line {}: inf and nan are not supported", node.source().begin.line));
  }
  if (const auto* flag = node.as_boolean()) return flag->get();
  throw Error(ErrorCode::config, strf("line {}: dates are not supported", node.source().begin.line),
              {}, {"put the value in quotes"});
}

}  // namespace

Settings Settings::from_toml(std::string_view text) {
  const std::string decoded = decode_text(std::string(text));
  for (const auto line : split(decoded, '\n')) {
    if (std::ranges::count(line, '.') > kMostDotsInALine) {
      throw Error(ErrorCode::config,
                  strf("a line has more than the limit of {} dots", kMostDotsInALine));
    }
  }
  try {
    JsonLimits limits{ErrorCode::config};
    return settings::from_table(as_json(toml::parse(decoded), limits));
  } catch (const toml::parse_error& error) {
    const auto where = error.source().begin;
    throw Error(ErrorCode::config, "not valid TOML",
                {strf("line {}, column {}: {}", where.line, where.column, error.description())},
                {"text needs quotes, as in device = \"cuda\"; a Windows path needs single quotes"});
  }
}

}  // namespace whereon
