#pragma once

#include <memory>
#include <span>
#include "backends/ort/plugins.hpp"
#include "backends/ort/program_backend.hpp"
#include "backends/ort/tuning.hpp"

namespace whereon::backends::ort {

struct SessionOptions {
  Owned<OrtSessionOptions> handle;
  AppliedSettings applied;
};

/// Fresh options, or a copy of the `program`'s, with the accelerators and the tuning. `own_entries`
/// are whereon's and are not reported. Throws a `Refusal` that names an accelerator that does not
/// register, and an `Error` for a setting that the runtime does not take.
SessionOptions make_options(const Runtime& runtime, const Plugins& plugins,
                            std::span<const Step> accelerators, Tuning tuning,
                            const Entries& own_entries = {}, const Program* program = nullptr);

/// Throws a `config` error for a library that the runtime does not take.
void register_custom_ops(const Runtime& runtime, OrtSessionOptions* options,
                         const fs::path& library);

/// Appends one accelerator to `options` through the call that it needs. Throws `Refusal`.
void register_provider(const Runtime& runtime, OrtSessionOptions* options, const Step& step);

/// The same for the device of `plugin` that the step chooses.
void register_plugin_device(const Runtime& runtime, OrtSessionOptions* options,
                            const Plugin& plugin, const Step& step);

std::unique_ptr<LoadedModel> load_model(const Runtime& runtime, const Plugins& plugins,
                                        const std::vector<fs::path>& custom_ops,
                                        const LoadRequest& request,
                                        const Program* program = nullptr);

}  // namespace whereon::backends::ort
