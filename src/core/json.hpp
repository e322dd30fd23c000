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

/// Adds to the library's conversions those that follow.
template <class T, class = void>
struct JsonConversion : nlohmann::adl_serializer<T> {};

using Json =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                         std::uint64_t, double, std::allocator, JsonConversion>;

/// A value as an error message shows it.
std::string show(const Json& value);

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
  static fs::path from_json(const Json& json) { return to_path(json.get<std::string>()); }
};

/// An enum is its name. `to_string` throws past the last value.
template <class T>
  requires std::is_enum_v<T> && requires(T value) { to_string(value); }
struct JsonConversion<T> {
  static void to_json(Json& json, T value) { json = to_string(value); }
  static void from_json(const Json& json, T& value) try {
    int number = std::is_same_v<T, ErrorCode> ? 1 : 0;
    while (json != to_string(value = static_cast<T>(number))) ++number;
  } catch (const std::out_of_range&) {
    throw Error(ErrorCode::config, "unknown value " + show(json));
  }
};

/// A public result reads the same inside another as it does alone.
template <class T>
  requires requires(const T& result) { result.to_json(); }
struct JsonConversion<T> {
  static void to_json(Json& json, const T& result) { json = Json::parse(result.to_json()); }
  static T from_json(const Json& json) { return T::from_json(json.dump()); }
};

/// What `Error::to_json` has under "error".
template <>
struct JsonConversion<Error> {
  static void to_json(Json& json, const Error& error);
  static Error from_json(const Json& json);
};

template <class Stage>
struct JsonConversion<RuntimeSettings<Stage>> {
  static void to_json(Json& json, const RuntimeSettings<Stage>& settings) {
    for_each_tuning_field([&](const char* key, const auto& field) { json[key] = field; }, settings);
    if (settings.session_options.empty()) json["session_options"] = nullptr;
  }
};

/// Makes a struct an object with these fields. In reading, a missing key counts as null.
#define WHEREON_JSON_FIELDS(Type, ...)                                          \
  template <std::same_as<Json> J>                                               \
  void to_json(J& json, const Type& value) {                                    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WHEREON_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                             \
  template <std::same_as<Json> J>                                               \
  void from_json(const J& json, Type& value) {                                  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WHEREON_READ_FIELD, __VA_ARGS__))  \
  }
#define WHEREON_WRITE_FIELD(name) json[#name] = value.name;
#define WHEREON_READ_FIELD(name) \
  value.name = json.value(#name, J()).template get<decltype(value.name)>();

WHEREON_JSON_FIELDS(Diagnostic, level, code, message)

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

/// Throws a `config` error unless a stored format is of schema 1. `what` is as in "report".
void expect_schema(std::string_view what, const Json& schema);

/// Empty for null, or no such key.
template <class T>
std::optional<T> optional_at(const Json& json, const char* key) {
  if (!json.contains(key) || json.at(key).is_null()) return std::nullopt;
  return std::optional<T>(std::in_place, json.at(key).get<T>());
}

}  // namespace whereon
