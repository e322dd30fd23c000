#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace whereon::os {

#ifdef _WIN32
using NativeHandle = void*;
constexpr NativeHandle kNoHandle = nullptr;
#else
using NativeHandle = int;
constexpr NativeHandle kNoHandle = -1;
#endif

/// Owns an open file, pipe or other object of the system's.
class Handle {
 public:
  explicit Handle(NativeHandle native = kNoHandle) : native_(native) {}
  Handle(Handle&& other) noexcept : native_(other.release()) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(native_, other.native_);
    return *this;
  }
  ~Handle();

  explicit operator bool() const { return native_ != kNoHandle; }
  NativeHandle get() const { return native_; }
  NativeHandle release() { return std::exchange(native_, kNoHandle); }

 private:
  NativeHandle native_;
};

/// A `std::system_error` for this thread's last call that failed.
[[noreturn]] void throw_last_error();

/// These are false on failure, which an early end is too.
bool read_all(NativeHandle from, std::span<std::byte> into, std::optional<std::uint64_t> at = {});
bool write_all(NativeHandle to, std::string_view bytes);

}  // namespace whereon::os
