#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "settings/layers.hpp"
#include "settings/normalise.hpp"

namespace whereon::settings {

enum class Precision { automatic, fp32, fp16, bf16, tuned };

/// The settings as a whole: layered, checked against each other, defaults filled in.
struct Request : Layered {
  std::string backend;
  bool lenient = false;
  Precision precision = Precision::automatic;
  /// The device or the chain as asked, in canonical names.
  std::string requested;
  /// Set unless `chain` is.
  std::optional<IndexedName> device;
  /// Valid names only; `lenient` fixes invalid requests.
  std::vector<IndexedName> chain;
  /// What the loaded plugins offer beyond the accelerators that whereon knows.
  std::vector<std::string> plugin_providers;
  std::map<std::string, Options> options;
  Policy policy;
  /// What was fixed or ignored.
  std::vector<Diagnostic> warnings;

  bool uses_plugins() const {
    return !settings.plugins.empty() && !(device && device->name == "cpu");
  }
};

/// `offered` holds the names that the loaded plugins offer. While plugins are configured and not
/// yet loaded it is empty, and any name is believed.
Request resolve(const Layered& layered,
                const std::optional<std::vector<std::string>>& offered = std::nullopt);

}  // namespace whereon::settings
