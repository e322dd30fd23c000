#include "core/unicode.hpp"

#include <array>
#include <bit>

namespace whereon {
namespace {

std::string from_utf16(std::string_view bytes, bool little_endian) {
  const auto unit = [&](std::size_t at) {
    const auto low = static_cast<unsigned char>(bytes[at + (little_endian ? 0 : 1)]);
    const auto high = static_cast<unsigned char>(bytes[at + (little_endian ? 1 : 0)]);
    return static_cast<char32_t>((high << 8) | low);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t c = unit(at);
    if ((c & 0xfc00) == 0xd800 && at + 3 < bytes.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      c = 0x10000 + ((c & 0x3ff) << 10) + (unit(at) & 0x3ff);
    }
    append_utf8(text, c);
  }
  return text;
}

}  // namespace

std::optional<char32_t> take_utf8(std::string_view& text) {
  const std::string_view bytes = text;
  const auto lead = static_cast<unsigned char>(bytes.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > bytes.size()) return std::nullopt;
  char32_t c = lead & (0x7fU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return std::nullopt;
    c = (c << 6) | static_cast<char32_t>(byte & 0x3f);
  }
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  if (c < kSmallest[length] || !is_character(c)) return std::nullopt;
  text.remove_prefix(length - 1);
  return c;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_utf8(text)) return false;
  }
  return true;
}

bool is_character(char32_t c) { return c < 0xd800 || (c > 0xdfff && c <= 0x10ffff); }

void append_utf8(std::string& text, char32_t c) {
  if (!is_character(c)) c = 0xfffd;
  if (c < 0x80) {
    text += static_cast<char>(c);
    return;
  }
  const int tail = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80U >> tail) | (c >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((c >> (6 * i)) & 0x3f));
}

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return bytes.substr(3);
  if (bytes.starts_with("\xff\xfe")) return from_utf16(std::string_view(bytes).substr(2), true);
  if (bytes.starts_with("\xfe\xff")) return from_utf16(std::string_view(bytes).substr(2), false);
  return bytes;
}

}  // namespace whereon
