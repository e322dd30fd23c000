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
  /// {"path", "version", "build_info", "providers", "misread_constants": whether it was started
  /// under a locale that made it read fractions wrongly}.
  std::string description;
  std::function<void(const std::string& name, const std::string& library)> register_plugin;
  /// [{"id", "provider", "kind", "vendor", "vendor_id", "device_id", "metadata"}]. Ids start at 1.
  std::function<std::string()> devices;
};

struct HostedSession {
  /// {"providers": the names that are active, "entries": those that were set, "assignments":
  /// [[provider, [operators]]] or null, "own_threads": false if it uses a shared pool,
  /// "parallel": whether nodes run side by side, "overridable": the weights that are inputs too}.
  std::string facts;
  /// The host's own object, which becomes `LoadedModel::handle`.
  std::shared_ptr<void> object;
  /// As `LoadedModel::run`.
  std::function<void(const ModelInfo&, const Tensors& inputs, Tensors& outputs)> compute;
};

/// One session of the host's, which may take several loads.
struct HostedOptions {
  /// What the application has told the runtime itself: {"influences", "unseen",
  /// "need_the_original", "custom_ops"}.
  std::string description;
  /// Takes {"model": a path, true for the host's bytes, false for `bytes`, or null for any
  /// small model, "providers": [{"name", "options", "device"}], "settings", "entries",
  /// "run_entries", "sequential", "custom_ops", "is_optimised", "save_optimised"}.
  std::function<HostedSession(const std::string& request, std::span<const std::byte> bytes)> load;
};

OpenedBackend open_hosted(const HostedRuntime& runtime, HostedOptions options,
                          const Libraries& libraries);

}  // namespace whereon::backends::ort
