#include "core/files.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <utf8.h>

#include "core/text.hpp"

namespace whereon {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

// Stops once past `limit`, so that an endless device cannot exhaust memory.
std::optional<std::string> read_up_to(const fs::path& path, std::size_t limit,
                                      std::size_t expected_size = 0) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) return std::nullopt;
  std::string bytes;
  bytes.reserve(expected_size);
  std::array<char, 16384> buffer;
  while (stream && bytes.size() <= limit) {
    stream.read(buffer.data(), buffer.size());
    bytes.append(buffer.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (stream.bad()) return std::nullopt;
  return bytes;
}

}  // namespace

// Only Windows converts, and it cannot where a text is broken. Such a path names no file.
std::string utf8(const fs::path& path) try {
  const auto text = path.u8string();
  return {text.begin(), text.end()};
} catch (const std::runtime_error&) {
  std::string text;
  for (const auto unit : path.native())
    utf8::unchecked::append(static_cast<char16_t>(unit), std::back_inserter(text));
  return utf8::replace_invalid(text);
}

fs::path to_path(std::string_view utf8_text) try {
  return std::u8string(utf8_text.begin(), utf8_text.end());
} catch (const std::runtime_error&) {
  return to_path(utf8::replace_invalid(utf8_text));
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

std::vector<fs::path> list_folder(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (utf8(it->path().filename()).starts_with(prefix)) entries.push_back(it->path());
  }
  std::ranges::sort(entries);
  return entries;
}

std::string read_file(const fs::path& path, std::size_t limit, ErrorCode code) {
  const auto cannot_read = [&](const std::string& cause) {
    return Error(code, strf("cannot read {}", utf8(path)), {cause});
  };
  const std::string too_large = strf("it is larger than the limit of {}", human_size(limit));
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (!error && size > limit) throw cannot_read(too_large);
  if (is_folder(path)) throw cannot_read("it is a folder");
  auto bytes = read_up_to(path, limit, error ? 0 : size);
  if (!bytes) throw cannot_read(last_error());
  if (bytes->size() > limit) throw cannot_read(too_large);
  return std::move(*bytes);
}

std::optional<std::string> read_system_file(const fs::path& path) {
  const auto bytes = read_up_to(path, std::size_t{16} << 20);
  if (!bytes) return std::nullopt;
  return std::string(trim(*bytes));
}

}  // namespace whereon
