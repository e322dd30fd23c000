#pragma once

#include <windows.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "core/files.hpp"

namespace whereon::os {

struct HandleCloser {
  void operator()(HANDLE handle) const { ::CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

inline HANDLE as_handle(std::intptr_t number) { return std::bit_cast<HANDLE>(number); }
inline std::intptr_t as_number(HANDLE handle) { return std::bit_cast<std::intptr_t>(handle); }

[[noreturn]] inline void throw_last_error() {
  throw std::system_error(static_cast<int>(::GetLastError()), std::system_category());
}

inline std::wstring widen(std::string_view text) { return to_path(text).native(); }
inline std::string narrow(std::wstring_view text) { return utf8(text); }

/// Null if it cannot be opened. It keeps nobody else from writing, renaming or removing it.
Handle open_shared(const fs::path& path, DWORD access, DWORD disposition = OPEN_EXISTING);

/// Returns how many bytes were read, which is 0 on failure.
std::size_t read_some(HANDLE from, void* into, std::size_t size, OVERLAPPED* at = nullptr);
bool write_all(HANDLE to, std::string_view bytes);

}  // namespace whereon::os
