#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/error.hpp>

#include "core/format.hpp"

namespace whereon {

using Names = std::vector<std::string_view>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Keeps empty pieces.
Names split(std::string_view text, char separator);

template <class Range>
std::string join(const Range& pieces, std::string_view separator = ", ") {
  std::string joined;
  std::string_view gap;
  for (const auto& piece : pieces) {
    joined += strf("{}{}", gap, piece);
    gap = separator;
  }
  return joined;
}

template <class Range, class T>
bool contains(const Range& range, const T& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

template <class T>
void append(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The `name` of each item.
template <class Range>
Names names_of(const Range& items) {
  Names names;
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

/// The whole text as a number, in any locale.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

bool is_utf8(std::string_view text);
/// A text file's bytes as UTF-8, whether an editor saved it with a byte order mark or as UTF-16.
/// Broken UTF-16 is left as it is, for the file's parser to refuse.
std::string decode_text(std::string bytes);

/// The user's text in quotes, cut short if it is long.
std::string quote(std::string_view text);
/// Escapes control characters and broken UTF-8, so that text cannot drive a terminal.
std::string printable(std::string_view text);
/// A runtime's message without its line breaks and indents.
std::string one_line(std::string_view message);

/// "1 node", "2 nodes".
std::string count_of(std::size_t count, std::string_view noun);
std::string human_size(std::uint64_t bytes);

/// The candidate that `given` is probably a slip for.
std::optional<std::string_view> nearest(std::string_view given, const Names& candidates);
/// Hints for a name that is not among `allowed`: the nearest, and the list.
std::vector<std::string> name_hints(std::string_view given, const Names& allowed,
                                    std::string_view list_label = "allowed");
/// `given`, trimmed and in lower case. Throws a `config` error, "unknown WHAT", if that is not
/// allowed.
std::string one_of(std::string_view what, std::string_view given, const Names& allowed);
/// The error for a name that a model lacks. `role` is as in "input".
Error not_in_model(std::string_view role, std::string_view name, const Names& known,
                   ErrorCode code = ErrorCode::input);

}  // namespace whereon
