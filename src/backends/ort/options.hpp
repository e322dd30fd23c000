#pragma once

#include <span>

#include "backends/ort/plugins.hpp"
#include "backends/ort/runtime.hpp"
#include "backends/ort/tuning.hpp"

namespace whereon::backends::ort {

struct SessionOptions {
  Owned<OrtSessionOptions> handle;
  AppliedSettings applied;
};

/// Registers one accelerator, with what it needs of the options. Throws a `Refusal` that names it.
void add_accelerator(const Runtime& runtime, const Plugins& plugins, OrtSessionOptions* options,
                     const Step& step);

/// Fresh options with the accelerators registered and the tuning applied; `own_entries` are
/// whereon's and are not reported. Throws a `Refusal` that names an accelerator that does not
/// register, and an `Error` for a setting that the runtime does not take.
SessionOptions make_options(const Runtime& runtime, const Plugins& plugins,
                            std::span<const Step> accelerators, const Tuning& tuning,
                            const Entries& own_entries = {});

}  // namespace whereon::backends::ort
