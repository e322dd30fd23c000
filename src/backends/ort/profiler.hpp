#pragma once

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// For a session whose options have profiling enabled. It must not outlive the session.
std::unique_ptr<Profiler> profiler_of(const Runtime& runtime, OrtSession* session);

}  // namespace whereon::backends::ort
