#pragma once

#include "backends/ort/runtime.hpp"

// One pool of threads for all sessions. It belongs to the process's one OrtEnv, and so must be
// asked for by whoever creates that.
namespace whereon::backends::ort {

/// Sets `runtime.env`, with a pool under `tuning` unless there is an environment already.
void start_with_shared_threads(Runtime& runtime, const Tuning& tuning);

/// Whether a session under `tuning` is to use such a pool, and there is one.
bool can_share_threads(const Runtime& runtime, const Tuning& tuning);

/// Puts the pool's settings in place of the session's. Those of an application's pool are unknown.
void note_shared_threads(const Runtime& runtime, AppliedSettings& applied);

}  // namespace whereon::backends::ort
