#pragma once

#include <windows.h>

#include <bit>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "core/files.hpp"
#include "os/handle.hpp"

namespace whereon::os {

inline std::wstring widen(std::string_view text) { return to_path(text).native(); }
inline std::string narrow(std::wstring_view text) { return utf8(text); }

/// Empty if it cannot be opened. It keeps nobody else from writing, renaming or removing it.
Handle open_shared(const fs::path& path, DWORD access, DWORD disposition = OPEN_EXISTING);

}  // namespace whereon::os
