#include "os/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "os/posix/posix.hpp"

namespace whereon::os {
namespace {

std::uint64_t in_nanoseconds(const timespec& time) {
  return (static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000) +
         static_cast<std::uint64_t>(time.tv_nsec);
}

FileStamp to_stamp(const struct stat& status) {
  const auto [written, changed] = times_of(status);
  return {static_cast<std::uint64_t>(status.st_size),
          {static_cast<std::uint64_t>(status.st_dev), status.st_ino, in_nanoseconds(written),
           in_nanoseconds(changed)}};
}

}  // namespace

std::optional<FileStamp> stamp_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return to_stamp(status);
}

// O_NONBLOCK keeps a named pipe from hanging the call.
File::File(const fs::path& path)
    : handle_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (handle_ < 0) throw_errno();
  struct stat status{};
  if (::fstat(static_cast<int>(handle_), &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(static_cast<int>(handle_));
    throw std::system_error(S_ISDIR(status.st_mode) ? EISDIR : ESPIPE, std::generic_category());
  }
  stamp_ = to_stamp(status);
}

File::~File() { ::close(static_cast<int>(handle_)); }

FileStamp File::stamp_now() const {
  struct stat status{};
  return ::fstat(static_cast<int>(handle_), &status) == 0 ? to_stamp(status) : FileStamp();
}

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t count =
        ::pread(static_cast<int>(handle_), into.data(), std::min<std::size_t>(into.size(), 1 << 30),
                static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw std::system_error(count < 0 ? errno : EIO, std::generic_category());
    offset += static_cast<std::uint64_t>(count);
    into = into.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace whereon::os
