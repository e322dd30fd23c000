#include "os/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "os/system.hpp"

namespace whereon::os {

std::optional<fs::path> cache_home() {
  if (fs::path set = env("XDG_CACHE_HOME").value_or(""); set.is_absolute()) return set;
  if (!home().is_absolute()) return std::nullopt;
  return home() / (name() == "macos" ? "Library/Caches" : ".cache");
}

std::optional<fs::path> data_home() {
  if (fs::path set = env("XDG_DATA_HOME").value_or(""); set.is_absolute()) return set;
  if (!home().is_absolute()) return std::nullopt;
  return home() / (name() == "macos" ? "Library/Application Support" : ".local/share");
}

void make_private_folder(const fs::path& folder) {
  if (folder.has_relative_path() && !is_folder(folder.parent_path()))
    make_private_folder(folder.parent_path());
  if (::mkdir(folder.c_str(), S_IRWXU) == 0) return;
  if (const int error = errno; !is_folder(folder))
    throw std::system_error(error == EEXIST ? ENOTDIR : error, std::generic_category());
}

bool is_trustworthy(const fs::path& folder) {
  struct stat status{};
  return ::stat(folder.c_str(), &status) == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         (status.st_uid == ::geteuid() || status.st_uid == 0);
}

void flush_to_disk(const fs::path& file) {
  const int handle = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = handle < 0 || ::fsync(handle) != 0 ? errno : 0;
  if (handle >= 0) ::close(handle);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

void stamp_next_write(const fs::path& file) try {
  flush_to_disk(file);
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): a read-only file system
}

std::unique_ptr<FolderLock> FolderLock::try_to_take(const fs::path& folder) {
  const int handle = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (handle < 0) return nullptr;
  std::unique_ptr<FolderLock> lock(new FolderLock(handle));
  // A file system without locks gives another error. There a folder in use may be swept away,
  // which costs its owner only the entry that it was making.
  if (::flock(handle, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return nullptr;
  return is_folder(folder) ? std::move(lock) : nullptr;
}

FolderLock::~FolderLock() { ::close(static_cast<int>(handle_)); }

}  // namespace whereon::os
