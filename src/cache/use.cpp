#include "cache/store.hpp"

#include "core/format.hpp"
#include "core/logging.hpp"

namespace whereon::cache {

std::optional<Store> store_for(const Settings& settings) {
  if (settings.cache == "off" || (!settings.cache_dir && !os::cache_home())) return std::nullopt;
  return Store(settings);
}

Use::Use(const Settings& settings) : store(store_for(settings)) {
  if (!store) return;
  report.status = "unused";
  if (const auto reason = store->distrust()) {
    diagnostics.push_back({Level::warning, "cache_unusable", "the cache is not used: " + *reason});
    store.reset();
  }
}

void Use::note_damage(const std::string& damage) {
  diagnostics.push_back(
      {Level::warning, "cache_damaged", "a damaged cache entry is ignored: " + damage});
}

void Use::note_not_stored(const Error& error) {
  diagnostics.push_back(as_diagnostic(Level::warning, "cache_not_stored", error));
}

}  // namespace whereon::cache
