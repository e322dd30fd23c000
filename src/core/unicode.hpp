#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace whereon {

/// Removes the first character from non-empty `text`; a broken one is empty and takes one byte.
std::optional<char32_t> take_utf8(std::string_view& text);

bool is_utf8(std::string_view text);
bool is_character(char32_t c);

/// What is no Unicode character becomes U+FFFD.
void append_utf8(std::string& text, char32_t c);

/// A text file's bytes as UTF-8, whether an editor saved it with a byte order mark or as UTF-16.
std::string decode_text(std::string bytes);

}  // namespace whereon
