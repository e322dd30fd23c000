#include "core/text.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <locale>
#include <span>
#include <sstream>

#include <utf8.h>

namespace whereon {
namespace {

// Insertions, deletions, changes and swaps of neighbours each count one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::string shift_case(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& c : result) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return result;
}

bool drives_terminal(char32_t c) {
  const bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
  const bool reorders_text = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return control || reorders_text;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower(std::string_view text) { return shift_case(text, 'A', 'a'); }
std::string upper(std::string_view text) { return shift_case(text, 'a', 'A'); }

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

Names split(std::string_view text, char separator) {
  Names pieces;
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    pieces.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_number(std::string_view text) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double value = 0;
  if (!(stream >> std::noskipws >> value) || !stream.eof()) return std::nullopt;
  return value;
}

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string decode_text(std::string bytes) {
  if (utf8::starts_with_bom(bytes)) return bytes.substr(3);
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;
  std::u16string units((bytes.size() / 2) - 1, 0);
  std::memcpy(units.data(), bytes.data() + 2, units.size() * 2);
  if (bytes.front() == '\xfe') {
    for (char16_t& unit : units) unit = std::rotl<std::uint16_t>(unit, 8);
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    return bytes;
  }
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  return strf("'{}{}'", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::string printable(std::string_view text) {
  std::string result;
  for (auto at = text.begin(); at != text.end();) {
    for (const auto broken = utf8::find_invalid(at, text.end()); at != broken;) {
      const auto c = static_cast<std::uint32_t>(utf8::next(at, broken));
      if (drives_terminal(c)) {
        result += strf("\\u{:04x}", c);
      } else {
        utf8::append(c, std::back_inserter(result));
      }
    }
    if (at != text.end()) result += strf("\\x{:02x}", static_cast<unsigned char>(*at++));
  }
  return result;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return strf("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string one_line(std::string_view message) {
  Names lines = split(message, '\n');
  for (auto& line : lines) line = trim(line);
  std::erase(lines, "");
  return join(lines, " ");
}

std::string human_size(std::uint64_t bytes) {
  if (bytes < 1000) return strf("{} B", bytes);
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB"};
  double size = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; size >= 999.5 && unit + 1 < kUnits.size(); ++unit) size /= 1000;
  return strf("{:.{}f} {}", size, size < 9.95 ? 1 : 0, kUnits[unit]);
}

std::optional<std::string_view> nearest(std::string_view given, const Names& candidates) {
  constexpr std::size_t kLongestName = 100;
  const std::string name = lower(given);
  if (name.empty() || name.size() > kLongestName) return std::nullopt;
  std::optional<std::string_view> best;
  std::size_t best_distance = ((name.size() + 1) / 3) + 1;
  for (const auto candidate : candidates) {
    if (candidate.size() > kLongestName) continue;
    const std::size_t distance = edit_distance(name, lower(candidate));
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::vector<std::string> name_hints(std::string_view given, const Names& allowed,
                                    std::string_view list_label) {
  auto guess = nearest(given, allowed);
  if (!guess && given.size() > 2) {  // "threads" for "intra_threads"
    const auto holder = std::ranges::find_if(
        allowed, [&](std::string_view name) { return mentions(name, lower(given)); });
    if (holder != allowed.end()) guess = *holder;
  }
  std::vector<std::string> hints;
  if (guess) hints.push_back(strf("did you mean {}?", quote(*guess)));
  if (!allowed.empty()) {
    constexpr std::size_t kMostListed = 100;
    const std::span listed(allowed.data(), std::min(allowed.size(), kMostListed));
    hints.push_back(
        strf("{}: {}{}", list_label, join(listed), allowed.size() > kMostListed ? ", ..." : ""));
  }
  return hints;
}

std::string one_of(std::string_view what, std::string_view given, const Names& allowed) {
  std::string name = lower(trim(given));
  if (contains(allowed, name)) return name;
  throw Error(ErrorCode::config, strf("unknown {} {}", what, quote(given)), {},
              name_hints(name, allowed));
}

Error not_in_model(std::string_view role, std::string_view name, const Names& known,
                   ErrorCode code) {
  return Error(code, strf("the model has no {} {}", role, quote(name)), {},
               name_hints(name, known, strf("its {}s", role)));
}

}  // namespace whereon
