#pragma once

#include "backends/backend.hpp"

struct OrtSessionOptions;

namespace whereon::backends::ort {

/// Finds and starts ONNX Runtime.
OpenedBackend open(const Libraries& libraries);

/// Registers accelerators on an application's own options. `backend` is one that `open` gave.
/// Throws `Refusal`.
void register_on(const Backend& backend, OrtSessionOptions* options,
                 std::span<const Step> accelerators, bool cpu_allowed);

}  // namespace whereon::backends::ort
