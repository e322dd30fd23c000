#pragma once

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// Appends one accelerator to `options` through the call that it needs. Throws `Refusal`.
void register_provider(const Runtime& runtime, OrtSessionOptions* options, const Step& step);

}  // namespace whereon::backends::ort
