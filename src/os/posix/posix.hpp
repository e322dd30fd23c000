#pragma once

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "core/files.hpp"
#include "os/handle.hpp"

// What the POSIX systems' shared files need of each system.
namespace whereon::os {

/// A new file in `folder` without a name, or -1 where there is no such thing.
int open_unnamed(const fs::path& folder);
void give_name(int handle, const fs::path& path);

/// When its content, and when anything about it, last changed.
std::array<timespec, 2> times_of(const struct stat& status);

/// No program that is started inherits them.
struct Channel {
  Handle ours;
  Handle theirs;
};
Channel connected_sockets();

/// A new file in memory that others can open through /proc, or -1.
int open_in_memory();

/// When a process started, in any unit; 0 if that is not known. Empty once it has ended.
std::optional<std::uint64_t> birth_of(pid_t process);
/// What becomes readable when it ends, or -1 where there is no such thing.
int open_process(pid_t process);

/// With a null pointer at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts);
char**& environment();
void die_with_parent();

/// Throws `LibraryError` for a library that is found to crash.
void before_loading(const fs::path& library);

}  // namespace whereon::os
