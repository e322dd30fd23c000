#pragma once

#include <span>

#include "backends/ort/fitting.hpp"

// A plan in ONNX Runtime's terms, as data.
namespace whereon::backends::ort {

inline constexpr const char* kNoCpuFallback = "session.disable_cpu_ep_fallback";
/// An entry of each run, not of the session.
inline constexpr const char* kShrinkArena = "memory.enable_memory_arena_shrinkage";

/// What goes onto a session's options, whoever drives the runtime.
struct Recipe {
  Tuning tuning;
  /// whereon's own too. A raw one of the user's wins over the setting that it shadows.
  Entries entries{};
  std::vector<Fitted> accelerators{};
  bool runs_serially = false;
};

/// Without a `request`, for no model in particular. Throws a `Refusal` as `fit` does, and an
/// `unavailable` error for what this runtime is too old for.
Recipe recipe_for(const RuntimeInfo& runtime, const Plugins& plugins,
                  std::span<const Step> accelerators, const Tuning& tuning,
                  const LoadRequest* request = nullptr);

/// Else only its log tells where the nodes are.
bool records_placement(const RuntimeInfo& runtime, const ModelInfo& model);

/// The settings in force once the runtime has taken the tuning, and these entries.
AppliedSettings accepted(const Tuning& tuning, const Entries& entries);

}  // namespace whereon::backends::ort
