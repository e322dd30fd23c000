#include "core/json.hpp"

#include "core/text.hpp"

namespace whereon {

std::string dump(const Json& json) {
  std::string text = json.dump(2, ' ', false, Json::error_handler_t::replace);
  if (text.find_first_of("\x7f\xc2\xe2") == std::string::npos) return text;
  std::vector<std::string> lines;  // `printable` escapes as JSON does
  for (const auto line : split(text, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
}

std::string show(const Json& value) {
  if (value.is_string()) return quote(value.get_ref<const std::string&>());
  if (value.is_array()) return "a list";
  if (value.is_object()) return "a table";
  return dump(value);
}

void expect_schema(std::string_view what, const Json& schema) {
  if (schema == 1) return;
  throw Error(
      ErrorCode::config,
      strf("{} schema {} is not supported; this version reads schema 1", what, show(schema)), {},
      {"upgrade whereon"});
}

void JsonConversion<Error>::to_json(Json& json, const Error& error) {
  json = {{"code", error.code()},
          {"message", error.message()},
          {"causes", error.causes()},
          {"hints", error.hints()}};
}

Error JsonConversion<Error>::from_json(const Json& json) {
  return {json.at("code"), json.at("message"), json.at("causes").get<std::vector<std::string>>(),
          json.at("hints").get<std::vector<std::string>>()};
}

std::string Error::to_json() const { return dump({{"error", *this}}); }

}  // namespace whereon
