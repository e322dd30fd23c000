#include "cache/store.hpp"

#include "core/format.hpp"
#include "core/logging.hpp"
#include "core/text.hpp"

namespace whereon::cache {

std::string cpu_text(const Host& host) {
  return strf("{} {} {}: {}", host.os, host.arch, host.cpus.name.value_or("?"),
              join(host.cpus.instruction_set, " "));
}

Entries circumstances(const std::string& backend, const RuntimeReport& runtime, const Host& host) {
  std::vector<std::string> devices;
  for (const Hardware& device : host.devices) {
    devices.push_back(
        strf("{} {} {}", device.vendor, device.pci_id.value_or("?"), device.driver.value_or("?")));
  }
  if (host.nvidia) devices.push_back("driver " + host.nvidia->driver_version.value_or("?"));
  return {{"runtime", strf("{} {}", backend, runtime.version_string)},
          {"build", runtime.build_info},
          {"cpu", cpu_text(host)},
          {"devices", join(devices)}};
}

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
