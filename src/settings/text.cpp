// Settings as flags and environment variables spell them, and as JSON.
#include "core/text.hpp"
#include "core/within.hpp"
#include "settings/keys.hpp"

namespace whereon {
namespace {

// Only a number that prints back the same is typed: "007" and "1.10" may well be names.
Json typed(std::string_view text) {
  if (lower(text) == "true" || lower(text) == "false") return lower(text) == "true";
  if (const auto whole = parse_integer(text); whole && strf("{}", *whole) == text) return *whole;
  if (const auto real = parse_number(text); real && strf("{}", *real) == text) return *real;
  return text;
}

std::pair<std::string, Json> key_and_value(std::string_view entry, const settings::Key& key) {
  const auto equals = entry.find('=');
  const auto name = trim(entry.substr(0, equals));
  const bool lacks_provider = key.name == "options" && !mentions(name, ".");
  if (equals == std::string_view::npos || name.empty() || lacks_provider) {
    throw Error(ErrorCode::config, strf("{} is not of the form {}", quote(entry), key.value), {},
                {std::string(key.help)});
  }
  return {std::string(name), typed(trim(entry.substr(equals + 1)))};
}

}  // namespace

void Settings::set(std::string_view key, std::string_view text) {
  const settings::Key& known = settings::key_named(key);
  const bool takes_json =
      contains(Names{"providers", "options", "session_options", "policy"}, known.name);
  Json value = text;
  if (takes_json && (trim(text).starts_with('[') || trim(text).starts_with('{'))) {
    value = within(known.name, [&] { return parse_json(text, ErrorCode::config); });
  } else if (known.name == "options") {
    const auto [name, option] = key_and_value(text, known);
    const auto dot = name.find('.');
    value = Json::object();
    value[name.substr(0, dot)][name.substr(dot + 1)] = option;
  } else if (known.name == "session_options") {
    const auto [name, entry] = key_and_value(text, known);
    value = Json::object();
    value[name] = entry;
  }
  settings::assign(*this, key, value);
}

Settings Settings::from_json(std::string_view text) {
  return settings::from_table(parse_json(text, ErrorCode::config));
}

}  // namespace whereon
