#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backends/backend.hpp"

// ONNX Runtime as another language drives it: that side only carries out calls, given and answered
// as JSON, and the decisions stay here. Each call throws `Refusal` where the runtime refuses.
namespace whereon::backends::ort {

/// One per process.
struct HostedRuntime {
  /// {"path", "version", "build_info", "providers"}.
  std::string description;
  /// Returns the devices added: [{"id", "provider", "kind", "vendor", "vendor_id", "device_id",
  /// "metadata"}]. Ids start at 1.
  std::function<std::string(const std::string& name, const std::string& library)> register_plugin;
};

struct HostedSession {
  /// {"providers": the names that are active, "entries": those that were set, "assignments":
  /// [[provider, [operators]]] or null}.
  std::string facts;
  /// Repeats the host's current call on this session.
  std::function<void()> run;
};

/// Takes {"model": a path, a list of bytes, true for the host's bytes or null for any small model,
/// "providers": [{"name", "options", "device"}], "settings", "entries", "run_entries",
/// "sequential"}.
using HostedLoad = std::function<HostedSession(const std::string& request)>;

OpenedBackend open_hosted(const HostedRuntime& runtime, HostedLoad load,
                          const Libraries& libraries);

}  // namespace whereon::backends::ort
