#pragma once

#include <array>
#include <chrono>

#include "core/files.hpp"
#include "core/source.hpp"
#include "os/handle.hpp"

namespace whereon::os {

/// Tells one version of a file from another, whether it was replaced or rewritten in place.
struct FileStamp {
  std::uint64_t size = 0;
  /// The volume, the file, and when it was written and changed, in nanoseconds since 1970.
  std::array<std::uint64_t, 4> identity{};

  bool operator==(const FileStamp&) const = default;
};

std::optional<FileStamp> stamp_of(const fs::path& path);

/// False on a file system in memory, where a write through a mapping may leave the stamp as it is.
bool stamps_every_write(const fs::path& path);

/// A file system's clock is coarse, so a change right after the last one may leave the stamp as it
/// is too. This is how long that remains possible.
inline std::chrono::nanoseconds time_until_distinct(const FileStamp& stamp) {
  using namespace std::chrono;
  const nanoseconds changed(stamp.identity[3]);
  const bool counts_seconds = changed % seconds(1) == nanoseconds(0);
  const nanoseconds tick = counts_seconds ? milliseconds(2000) : milliseconds(20);
  const nanoseconds left = changed + tick - system_clock::now().time_since_epoch();
  // One from the future has come from another clock, and any write here will differ from it.
  return left > nanoseconds(0) && left <= 2 * tick ? left : nanoseconds(0);
}

/// A regular file open for reading at any offset. Failures throw `std::system_error`.
class File {
 public:
  explicit File(const fs::path& path);

  /// As it was when opened.
  const FileStamp& stamp() const { return stamp_; }
  FileStamp stamp_now() const;
  void read(std::uint64_t offset, std::span<std::byte> into) const {
    if (!read_all(handle_.get(), into, offset)) throw_last_error();
  }
  /// Valid as long as this file.
  Source source() const {
    return {stamp_.size, [this](std::uint64_t at, std::span<std::byte> into) { read(at, into); }};
  }

 private:
  Handle handle_;
  FileStamp stamp_;
};

}  // namespace whereon::os
