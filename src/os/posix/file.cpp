#include "os/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "os/output.hpp"
#include "os/posix/posix.hpp"

namespace whereon::os {
namespace {

constexpr std::size_t kLongestTransfer = 1 << 30;  // macOS takes no more than an int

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

Handle::~Handle() {
  if (*this) ::close(native_);
}

void throw_last_error() { throw std::system_error(errno, std::generic_category()); }

bool read_all(int from, std::span<std::byte> into, std::optional<std::uint64_t> at) {
  for (std::size_t have = 0; have < into.size();) {
    const std::size_t size = std::min(into.size() - have, kLongestTransfer);
    const ssize_t count = at ? ::pread(from, &into[have], size, static_cast<off_t>(*at + have))
                             : ::read(from, &into[have], size);
    if (count == 0) errno = EIO;
    if (count <= 0 && errno != EINTR) return false;
    if (count > 0) have += static_cast<std::size_t>(count);
  }
  return true;
}

bool write_all(int to, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(to, bytes.data(), std::min(bytes.size(), kLongestTransfer));
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

std::optional<FileStamp> stamp_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return to_stamp(status);
}

// O_NONBLOCK keeps a named pipe from hanging the call.
File::File(const fs::path& path)
    : handle_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!handle_) throw_last_error();
  struct stat status{};
  if (::fstat(handle_.get(), &status) != 0 || !S_ISREG(status.st_mode))
    throw std::system_error(S_ISDIR(status.st_mode) ? EISDIR : ESPIPE, std::generic_category());
  stamp_ = to_stamp(status);
}

FileStamp File::stamp_now() const {
  struct stat status{};
  return ::fstat(handle_.get(), &status) == 0 ? to_stamp(status) : FileStamp();
}

NewFile::NewFile(fs::path target, fs::path temporary)
    : target_(std::move(target)),
      temporary_(std::move(temporary)),
      handle_(open_unnamed(target_.parent_path())),
      has_name_(!handle_) {
  if (has_name_)
    handle_ = Handle(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!handle_) throw_last_error();
}

void NewFile::commit() {
  if (struct stat earlier{}; ::stat(target_.c_str(), &earlier) == 0) {
    ::fchmod(handle_.get(), earlier.st_mode & 0777);
    if (::fsync(handle_.get()) != 0 && errno != EINVAL) throw_last_error();
  }
  if (!has_name_) give_name(handle_.get(), temporary_);
  has_name_ = true;
  // A network file system tells of a full disk only now.
  if (::close(handle_.release()) != 0 && errno != EINTR) throw_last_error();
  fs::rename(temporary_, target_);
  has_name_ = false;
}

}  // namespace whereon::os
