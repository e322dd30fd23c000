#pragma once

#include <span>

#include "backends/ort/runtime_info.hpp"

// A plan in ONNX Runtime's terms, as data.
namespace whereon::backends::ort {

inline constexpr const char* kNoCpuFallback = "session.disable_cpu_ep_fallback";
/// An entry of each run, not of the session.
inline constexpr const char* kShrinkArena = "memory.enable_memory_arena_shrinkage";

/// Throws an `unavailable` error for what this runtime is too old for.
void check_supported(const RuntimeInfo& runtime, const Tuning& tuning);

/// Else only its log tells where the nodes are.
bool records_placement(const RuntimeInfo& runtime, const ModelInfo& model);

/// The entries that whereon itself needs for a request.
Entries entries_for(const RuntimeInfo& runtime, const LoadRequest& request);

/// All of a session's entries. A raw one of the user's wins over the setting that it shadows.
Entries session_entries(const Tuning& tuning, Entries own);

/// The settings in force once the runtime has taken the tuning, and these entries.
AppliedSettings accepted(const Tuning& tuning, const Entries& entries);

bool runs_serially(std::span<const Step> accelerators);

}  // namespace whereon::backends::ort
