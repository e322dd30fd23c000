#include "os/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/format.hpp"
#include "os/posix/posix.hpp"

namespace whereon::os {
namespace {

std::uint64_t in_nanoseconds(const timespec& time) {
  return (static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000) +
         static_cast<std::uint64_t>(time.tv_nsec);
}

FileStamp to_stamp(const struct stat& status) {
  return {static_cast<std::uint64_t>(status.st_size),
          {status.st_dev, status.st_ino, in_nanoseconds(status.st_mtim),
           in_nanoseconds(status.st_ctim)}};
}

}  // namespace

std::optional<FileStamp> stamp_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return to_stamp(status);
}

std::chrono::nanoseconds time_until_distinct(const FileStamp& stamp) {
  using namespace std::chrono;
  const nanoseconds changed(stamp.identity[3]);
  const bool counts_seconds = changed % seconds(1) == nanoseconds(0);
  const nanoseconds tick = counts_seconds ? milliseconds(2000) : milliseconds(20);
  return std::max(nanoseconds(0), changed + tick - system_clock::now().time_since_epoch());
}

// O_NONBLOCK keeps a named pipe from hanging the call.
File::File(const fs::path& path)
    : handle_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (handle_ < 0) throw std::system_error(errno, std::generic_category());
  struct stat status{};
  if (::fstat(static_cast<int>(handle_), &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(static_cast<int>(handle_));
    throw std::system_error(S_ISDIR(status.st_mode) ? EISDIR : ESPIPE, std::generic_category());
  }
  stamp_ = to_stamp(status);
}

int open_unnamed(const fs::path& folder) {
  if (!is_folder("/proc/self/fd")) return -1;  // it could never get a name
  return ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

void give_name(int handle, const fs::path& name) {
  const std::string link = strf("/proc/self/fd/{}", handle);
  if (::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
    throw_errno();
}

File::~File() { ::close(static_cast<int>(handle_)); }

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t count =
        ::pread(static_cast<int>(handle_), into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw std::system_error(count < 0 ? errno : EIO, std::generic_category());
    offset += static_cast<std::uint64_t>(count);
    into = into.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace whereon::os
