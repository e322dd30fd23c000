#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/export.hpp>

namespace whereon {

struct CacheEntry {
  std::filesystem::path path{};
  /// "model" for an optimised model, "engines" for what providers compiled, or "profile".
  std::string kind{};
  /// Where the model was when the entry was made.
  std::optional<std::filesystem::path> model{};
  std::string digest{};
  /// What the entry is valid for: the runtime, the hardware and the options.
  Entries made_for{};
  std::uint64_t size_bytes = 0;
  /// In seconds since 1970.
  std::int64_t last_used = 0;
  /// The entry's files changed after they were stored.
  bool damaged = false;
  /// The entry is never removed to make room.
  bool pinned = false;
};

struct WHEREON_API CacheEntries {
  std::filesystem::path folder{};
  std::uint64_t limit_bytes = 0;
  /// The most recently used first.
  std::vector<CacheEntry> entries{};

  std::uint64_t size_bytes() const;
  std::string to_json() const;
};

}  // namespace whereon
