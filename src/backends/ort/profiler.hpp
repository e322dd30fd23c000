#pragma once

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// `Profiler::finish`, for a session whose options have profiling enabled.
void read_profile(const Runtime& runtime, OrtSession* session, Timeline& timeline);

}  // namespace whereon::backends::ort
