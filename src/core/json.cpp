#include "core/json.hpp"

#include <set>

#include "core/text.hpp"

namespace whereon {
namespace {

constexpr int kDeepestNesting = 64;
constexpr std::size_t kMostKeys = 10000;

}  // namespace

Json parse_json(std::string_view text, ErrorCode code) {
  std::vector<std::set<std::string>> open_objects;
  std::size_t keys = 0;
  const auto check = [&](int depth, Json::parse_event_t event, Json& value) {
    using Event = Json::parse_event_t;
    if (depth > kDeepestNesting) {
      throw Error(code, strf("nested deeper than the limit of {} levels", kDeepestNesting));
    }
    if (event == Event::key || event == Event::object_start) {
      if (++keys > kMostKeys) throw Error(code, strf("more than the limit of {} keys", kMostKeys));
    }
    if (event == Event::object_start) open_objects.emplace_back();
    if (event == Event::object_end) open_objects.pop_back();
    if (event == Event::key && !open_objects.back().insert(value.get<std::string>()).second) {
      throw Error(code, strf("the key {} is given twice", show(value)));
    }
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view words = error.what();  // "[json.exception.kind] what happened"
    throw Error(code, "not valid JSON", {std::string(words.substr(words.find("] ") + 2, 300))});
  }
}

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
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
