#pragma once

#include <whereon/report.hpp>
#include <whereon/settings.hpp>

#include "cache/store.hpp"

namespace whereon::cache {

/// Empty where the cache is off, or has no place.
std::optional<Store> store_for(const Settings& settings);

/// What the cache did for one load.
struct Use {
  explicit Use(const Settings& settings);

  void note_damage(const std::string& damage);
  void note_not_stored(const Error& error);

  /// Empty too where the cache cannot be trusted.
  std::optional<Store> store;
  CacheReport report{};
  std::vector<Diagnostic> diagnostics{};
};

}  // namespace whereon::cache
