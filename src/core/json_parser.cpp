#include <cmath>
#include <deque>
#include <set>

#include "core/json.hpp"
#include "core/text.hpp"

namespace whereon {
namespace {

// The library's own builder searches a table for every key, and copies its values as it grows.
class Builder {
 public:
  explicit Builder(JsonLimits limits) : limits_(limits), open_(1) {}
  Json result() { return std::move(open_.front().values.front()); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& text) {
    const std::string_view digits = std::string_view(text).substr(0, text.find_first_of("eE"));
    if (value == 0 && digits.find_first_of("123456789") != std::string_view::npos)
      throw Error(limits_.code, strf("{} is too small for any floating-point type", quote(text)));
    // A double cannot hold every whole number of this size, so "N.0" is read as "N".
    if (std::fabs(value) >= 0x1p53 && digits.size() == text.size()) {
      const auto point = text.find_last_not_of('0');
      if (text[point] == '.') return add(Json::parse(text.substr(0, point)));
    }
    return add(value);
  }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(Json::binary_t& /*value*/) { return false; }

  bool start_object(std::size_t size) { return start_array(size); }
  bool start_array(std::size_t /*size*/) {
    limits_.check_depth(open_.size() - 1);
    open_.emplace_back();
    return true;
  }

  bool key(std::string& name) {
    limits_.count_keys(1);
    const auto [key, is_new] = open_.back().known.insert(name);
    if (!is_new) throw Error(limits_.code, strf("the key {} is given twice", quote(name)));
    open_.back().keys.push_back(&*key);
    return true;
  }

  bool end_array() { return close(std::move(open_.back().values)); }
  bool end_object() {
    Open& table = open_.back();
    Json::object_t object;
    object.reserve(table.keys.size());
    for (std::size_t i = 0; i < table.keys.size(); ++i)
      object.emplace_back(*table.keys[i], std::move(table.values[i]));
    return close(std::move(object));
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& error) const {
    std::string_view words = error.what();  // "[json.exception.kind] what happened"
    words = words.substr(words.find("] ") + 2, 300);
    std::vector<std::string> hints;
    if (mentions(words, "after backslash") || mentions(words, "'\\u'"))
      hints.emplace_back("write a Windows path with forward slashes, or double each backslash");
    if (mentions(words, "UTF-8 byte")) hints.emplace_back("save the file as UTF-8");
    throw Error(limits_.code, "not valid JSON", {std::string(words)}, hints);
  }

 private:
  struct Open {
    Json::array_t values;
    std::set<std::string> known;
    std::vector<const std::string*> keys;
  };

  bool add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }
  bool close(Json value) {
    open_.pop_back();
    return add(std::move(value));
  }

  JsonLimits limits_;
  std::deque<Open> open_;
};

}  // namespace

void JsonLimits::check_depth(std::size_t depth) const {
  constexpr std::size_t kDeepest = 64;
  if (depth > kDeepest)
    throw Error(code, strf("nested deeper than the limit of {} levels", kDeepest));
}

void JsonLimits::count_keys(std::size_t more) {
  keys += more;
  if (keys > most_keys) throw Error(code, strf("more than the limit of {} keys", most_keys));
}

Json parse_json(std::string_view bytes, JsonLimits limits) {
  const std::string text = decode_text(std::string(bytes));
  // The parser would take it for the end of the text.
  if (const auto at = text.find('\0'); at != std::string_view::npos) {
    throw Error(limits.code, "not valid JSON", {strf("byte {} is NUL", at + 1)},
                {"save the file as UTF-8"});
  }
  Builder builder(limits);
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  return builder.result();
}

}  // namespace whereon
