#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/files.hpp"
#include "core/source.hpp"

namespace whereon::os {

/// Tells one version of a file from another, whether it was replaced or rewritten in place.
struct FileStamp {
  std::uint64_t size = 0;
  /// The volume, the file, and when it was written and changed, in nanoseconds since 1970.
  std::array<std::uint64_t, 4> identity{};

  bool operator==(const FileStamp&) const = default;
};

std::optional<FileStamp> stamp_of(const fs::path& path);

/// A regular file open for reading at any offset. Failures throw `std::system_error`.
class File {
 public:
  explicit File(const fs::path& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// As it was when opened.
  const FileStamp& stamp() const { return stamp_; }
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// Valid as long as this file.
  Source source() const {
    return {stamp_.size, [this](std::uint64_t at, std::span<std::byte> into) { read(at, into); }};
  }

 private:
  std::intptr_t handle_;
  FileStamp stamp_;
};

}  // namespace whereon::os
