#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include <whereon/error.hpp>
#include <whereon/log.hpp>

#include "core/files.hpp"
#include "core/tuning_fields.hpp"

namespace whereon {

/// Adds to the library's conversions: an empty optional is null, and a path is its UTF-8 text.
template <class T, class = void>
struct JsonConversion : nlohmann::adl_serializer<T> {};

using Json =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                         std::uint64_t, double, std::allocator, JsonConversion>;

template <class T>
struct JsonConversion<std::optional<T>> {
  static void to_json(Json& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
  static void from_json(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) value.emplace(json.get<T>());
  }
};

template <>
struct JsonConversion<fs::path> {
  static void to_json(Json& json, const fs::path& path) { json = utf8(path); }
  static void from_json(const Json& json, fs::path& path) {
    path = to_path(json.get<std::string>());
  }
};

/// The limits on a user's JSON or TOML. Passing one is an error of `code`.
struct JsonLimits {
  ErrorCode code;
  /// Over all tables.
  std::size_t most_keys = 10'000;
  std::size_t keys = 0;

  void check_depth(std::size_t depth) const;
  void count_keys(std::size_t more);
};

/// Parses a user's JSON, in UTF-8 or UTF-16, in linear time. Comments are allowed, and a repeated
/// key is an error.
Json parse_json(std::string_view bytes, JsonLimits limits);
inline Json parse_json(std::string_view text, ErrorCode code) {
  return parse_json(text, JsonLimits{code});
}

/// Indented, with broken UTF-8 replaced and all that could drive a terminal escaped.
std::string dump(const Json& json);

/// A value as an error message shows it.
std::string show(const Json& value);

/// Empty for null, or no such key.
template <class T>
std::optional<T> optional_at(const Json& json, const char* key) {
  if (!json.contains(key) || json.at(key).is_null()) return std::nullopt;
  return std::optional<T>(std::in_place, json.at(key).get<T>());
}

/// What `Error::to_json` has under "error", and back.
Json error_json(const Error& error);
Error error_from(const Json& json);

Json diagnostics_json(const std::vector<Diagnostic>& diagnostics);

/// The `settings` object, which reads the same in a plan and in a report.
template <class Stage>
Json settings_json(const RuntimeSettings<Stage>& settings) {
  Json json;
  for_each_tuning_field([&](const char* key, const auto& field) { json[key] = field; }, settings);
  if (settings.session_options.empty()) json["session_options"] = nullptr;
  return json;
}

}  // namespace whereon
