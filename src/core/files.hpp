#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/error.hpp>

namespace whereon {

namespace fs = std::filesystem;

std::string utf8(const fs::path& path);
fs::path to_path(std::string_view utf8_text);

/// Questions that answer no instead of throwing.
bool is_present(const fs::path& path);
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);

/// Whether `path` is `folder` or lies below it, going by their names alone.
bool is_within(const fs::path& path, const fs::path& folder);

/// A folder's entries whose names start with `prefix`, sorted; none if it cannot be read.
std::vector<fs::path> list_folder(const fs::path& folder, std::string_view prefix = {});

/// A whole file or pipe of at most `limit` bytes; throws an error of `code` that names it.
std::string read_file(const fs::path& path, std::size_t limit, ErrorCode code);

/// A small system file, trimmed; empty if it cannot be read.
std::optional<std::string> read_system_file(const fs::path& path);

/// Takes the next piece of a file.
using Write = std::function<void(std::string_view bytes)>;

}  // namespace whereon
