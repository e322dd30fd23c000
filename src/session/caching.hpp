#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/store.hpp"
#include "session/context.hpp"

// What the three kinds of entry share.
namespace whereon::session {

/// Empty where the cache is off, or has no place.
std::optional<cache::Store> store_for(const Context& context);

/// The runtime's build and the machine's processors and drivers, as parts of a key.
Entries circumstances(const Context& context);

/// Those, and the settings that shape what a runtime makes of a model.
Entries circumstances(const Context& context, const Tuning& tuning);

/// What the cache did for one load.
struct CacheUse {
  CacheReport report{};
  std::vector<Diagnostic> diagnostics{};

  void note_damage(const std::string& damage);
  void note_not_stored(const Error& error);
};

}  // namespace whereon::session
