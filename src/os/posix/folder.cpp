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
  if (auto set = folder_in_env("XDG_CACHE_HOME")) return set;
  if (!home().is_absolute()) return std::nullopt;
  return home() / (name() == "macos" ? "Library/Caches" : ".cache");
}

std::optional<fs::path> data_home() {
  if (auto set = folder_in_env("XDG_DATA_HOME")) return set;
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
  const Handle handle(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!handle || ::fsync(handle.get()) != 0) throw_last_error();
}

void stamp_next_write(const fs::path& file) try {
  flush_to_disk(file);
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): a read-only file system
}

std::unique_ptr<FolderLock> FolderLock::try_to_take(const fs::path& folder) {
  Handle handle(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!handle) return nullptr;
  // A file system without locks gives another error. There a folder in use may be swept away,
  // which costs its owner only the entry that it was making.
  const bool is_taken = ::flock(handle.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (is_taken || !is_folder(folder)) return nullptr;
  return std::make_unique<FolderLock>(FolderLock{std::move(handle)});
}

}  // namespace whereon::os
