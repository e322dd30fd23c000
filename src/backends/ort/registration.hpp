#pragma once

#include "backends/ort/plugins.hpp"
#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// Appends one accelerator to `options` through the call that it needs. Throws `Refusal`.
void register_provider(const Runtime& runtime, OrtSessionOptions* options, const Step& step);

/// The same for the device of `plugin` that the step chooses.
void register_plugin_device(const Runtime& runtime, OrtSessionOptions* options,
                            const Plugin& plugin, const Step& step);

}  // namespace whereon::backends::ort
