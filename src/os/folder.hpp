#pragma once

#include <memory>
#include <optional>

#include "core/files.hpp"
#include "os/handle.hpp"

// Folders that several processes share.
namespace whereon::os {

/// Where this user's programs keep their caches; empty for a user without a home.
std::optional<fs::path> cache_home();
/// The same for what they must not lose.
std::optional<fs::path> data_home();

/// Makes a folder that only this user can enter, and any parents. Throws `std::system_error`.
void make_private_folder(const fs::path& folder);

/// Whether nobody but this user and the administrator can change what the folder holds.
bool is_trustworthy(const fs::path& folder);

/// Waits until a file's bytes are on the disk. Throws `std::system_error`.
void flush_to_disk(const fs::path& file);

/// Of the writes through a memory map, only the first to each clean page changes the file's time.
/// This cleans the pages, where the system allows it.
void stamp_next_write(const fs::path& file);

/// Says that a folder is in use, until it is destroyed or the process ends in any way.
struct FolderLock {
  /// Null if another holds it, or the folder is gone.
  static std::unique_ptr<FolderLock> try_to_take(const fs::path& folder);

  Handle handle;
};

}  // namespace whereon::os
