#pragma once

#include "core/source.hpp"
#include "os/library.hpp"

// The three systems' formats of shared libraries. Any of them can be read, and fuzzed, on any.
namespace whereon::os::binaries {

/// The machine that would load the library, and the folder that the library is in.
struct Loader {
  std::string_view os;
  std::string_view arch;
  fs::path origin;

  /// Throws `Malformed` unless it is `arch`.
  void expect(std::string_view built_for) const;
};

/// These throw `Malformed`.
LibraryHeader read_any(Source& file, const Loader& loader);
LibraryHeader read_elf(Source& file, const Loader& loader);
LibraryHeader read_pe(Source& file, const Loader& loader);
LibraryHeader read_mach_o(Source& file, const Loader& loader);

inline constexpr std::uint64_t kMostEntries = 4096;
inline constexpr const char* kNoLibrary = "it is not a shared library";

/// Up to its NUL.
std::string string_at(Source& file, std::uint64_t offset);

}  // namespace whereon::os::binaries
