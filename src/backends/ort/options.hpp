#pragma once

#include <span>

#include "backends/ort/plugins.hpp"

namespace whereon::backends::ort {

struct SessionOptions {
  Owned<OrtSessionOptions> handle;
  AppliedSettings applied;
  /// One of the providers takes one run at a time.
  bool runs_serially = false;
};

/// Fresh options with the accelerators registered and the tuning applied; `own_entries` are
/// whereon's and are not reported. Throws a `Refusal` that names an accelerator that does not
/// register, and an `Error` for a setting that the runtime does not take.
SessionOptions make_options(const Runtime& runtime, const Plugins& plugins,
                            std::span<const Step> accelerators, const Tuning& tuning,
                            const Entries& own_entries = {});

}  // namespace whereon::backends::ort
