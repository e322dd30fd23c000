#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include <whereon/error.hpp>
#include <whereon/log.hpp>

namespace whereon {

using Json = nlohmann::ordered_json;

/// The limits on a user's JSON or TOML. Passing one is an error of `code`.
struct JsonLimits {
  ErrorCode code;
  /// Over all tables.
  std::size_t most_keys = 10'000;
  std::size_t keys = 0;

  void check_depth(std::size_t depth) const;
  void count_keys(std::size_t more);
};

/// Parses a user's JSON in linear time, comments allowed. A repeated key is an error.
Json parse_json(std::string_view text, JsonLimits limits);
inline Json parse_json(std::string_view text, ErrorCode code) {
  return parse_json(text, JsonLimits{code});
}

/// Indented, with broken UTF-8 replaced and all that could drive a terminal escaped.
std::string dump(const Json& json);

/// A value as an error message shows it.
std::string show(const Json& value);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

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
template <class TuningOrApplied>
Json settings_json(const TuningOrApplied& settings) {
  return {{"policy", settings.policy},
          {"opt_level", or_null(settings.opt_level)},
          {"intra_threads", or_null(settings.intra_threads)},
          {"inter_threads", or_null(settings.inter_threads)},
          {"cpu_arena", or_null(settings.cpu_arena)},
          {"spin", or_null(settings.spin)},
          {"idle_between_runs", or_null(settings.idle_between_runs)},
          {"shrink_arena", or_null(settings.shrink_arena)},
          {"threads_decided_by", or_null(settings.threads_decided_by)},
          {"session_options",
           settings.session_options.empty() ? Json() : Json(settings.session_options)}};
}

}  // namespace whereon
