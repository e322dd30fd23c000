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

Json diagnostics_json(const std::vector<Diagnostic>& diagnostics) {
  Json list = Json::array();
  for (const auto& [level, code, message] : diagnostics) {
    list.push_back({{"level", to_string(level)}, {"code", code}, {"message", message}});
  }
  return list;
}

Json error_json(const Error& error) {
  return {{"code", to_string(error.code())},
          {"message", error.message()},
          {"causes", error.causes()},
          {"hints", error.hints()}};
}

Error error_from(const Json& json) {
  auto code = ErrorCode::mismatch;
  while (code != ErrorCode::output && json.at("code") != to_string(code))
    code = static_cast<ErrorCode>(static_cast<int>(code) + 1);
  return {code, json.at("message"), json.at("causes").get<std::vector<std::string>>(),
          json.at("hints").get<std::vector<std::string>>()};
}

std::string Error::to_json() const { return dump({{"error", error_json(*this)}}); }

}  // namespace whereon
