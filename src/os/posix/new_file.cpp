#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "os/output.hpp"
#include "os/posix/posix.hpp"

namespace whereon::os {

NewFile::NewFile(fs::path target, fs::path temporary)
    : target_(std::move(target)),
      temporary_(std::move(temporary)),
      handle_(open_unnamed(target_.parent_path())),
      has_name_(handle_ < 0) {
  if (has_name_)
    handle_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (handle_ < 0) throw_errno();
}

NewFile::~NewFile() {
  if (handle_ >= 0) ::close(static_cast<int>(handle_));
  if (has_name_) ::unlink(temporary_.c_str());
}

void NewFile::write(std::string_view bytes) const {
  constexpr std::size_t kLongestWrite = 1 << 30;  // macOS takes no more than an int
  while (!bytes.empty()) {
    const ssize_t count =
        ::write(static_cast<int>(handle_), bytes.data(), std::min(bytes.size(), kLongestWrite));
    if (count < 0 && errno != EINTR) throw_errno();
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void NewFile::commit() {
  const auto handle = static_cast<int>(handle_);
  if (struct stat earlier{}; ::stat(target_.c_str(), &earlier) == 0) {
    ::fchmod(handle, earlier.st_mode & 0777);
    if (::fsync(handle) != 0 && errno != EINVAL) throw_errno();
  }
  if (!has_name_) give_name(handle, temporary_);
  has_name_ = true;
  // A network file system tells of a full disk only now.
  if (::close(static_cast<int>(std::exchange(handle_, -1))) != 0 && errno != EINTR) throw_errno();
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) throw_errno();
  has_name_ = false;
}

}  // namespace whereon::os
