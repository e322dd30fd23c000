#include "session/caching.hpp"

#include "core/logging.hpp"
#include "session/record.hpp"

namespace whereon::session {

std::optional<cache::Store> store_for(const Context& context) {
  const Settings& settings = context.request.settings;
  if (settings.cache == "off" || (!settings.cache_dir && !os::cache_home())) return std::nullopt;
  return cache::Store(settings.cache_dir, settings.cache_limit_mb);
}

Entries circumstances(const Context& context) {
  const RuntimeReport runtime = context.backend().runtime();
  const Host& host = context.host;
  std::vector<std::string> devices;
  for (const Hardware& device : host.devices) {
    devices.push_back(
        strf("{} {} {}", device.vendor, device.pci_id.value_or("?"), device.driver.value_or("?")));
  }
  if (host.nvidia) devices.push_back("driver " + host.nvidia->driver_version.value_or("?"));
  return {{"runtime", strf("{} {}", context.plan.backend, runtime.version_string)},
          {"build", runtime.build_info},
          {"cpu", strf("{} {} {}: {}", host.os, host.arch, host.cpus.name.value_or("?"),
                       join(host.cpus.instruction_set, " "))},
          {"devices", join(devices)}};
}

Entries circumstances(const Context& context, const Tuning& tuning) {
  Entries entries = circumstances(context);
  entries["optimisation"] = optimisation_text(tuning.opt_level, tuning.session_options);
  return entries;
}

void CacheUse::note_damage(const std::string& damage) {
  diagnostics.push_back({Level::warning, "cache_damaged",
                         strf("a damaged entry of the cache is not used: {}", damage)});
}

void CacheUse::note_not_stored(const Error& error) {
  diagnostics.push_back(as_diagnostic(Level::warning, "cache_not_stored", error));
}

}  // namespace whereon::session
