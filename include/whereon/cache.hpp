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
  /// "model" for an optimised model, "engines" for what providers compiled. Among the results of
  /// `tune`, "profile" for settings and "tuned" for a lossy form.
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
  /// It is a result of `tune`, and so is never removed to make room.
  bool pinned = false;
};

struct WHEREON_API CacheEntries {
  std::filesystem::path folder{};
  /// 0 for the results of `tune`, which have no limit.
  std::uint64_t limit_bytes = 0;
  /// In the cache, the most recently used first.
  std::vector<CacheEntry> entries{};

  std::uint64_t size_bytes() const;
  std::string to_json() const;
};

}  // namespace whereon
