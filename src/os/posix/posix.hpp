#pragma once

#include <cerrno>
#include <system_error>

#include "core/files.hpp"

// What the POSIX systems' shared files need of each system.
namespace whereon::os {

[[noreturn]] inline void throw_errno() { throw std::system_error(errno, std::generic_category()); }

/// A new file in `folder` without a name, or -1 where there is no such thing.
int open_unnamed(const fs::path& folder);
void give_name(int handle, const fs::path& name);

}  // namespace whereon::os
