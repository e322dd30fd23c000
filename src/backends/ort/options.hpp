#pragma once

#include <memory>

#include "backends/ort/program_backend.hpp"
#include "backends/ort/tuning.hpp"

namespace whereon::backends::ort {

struct SessionOptions {
  Owned<OrtSessionOptions> handle;
  AppliedSettings applied;
};

/// Fresh options, or a copy of the `program`'s. Throws a `Refusal` that names an accelerator that
/// does not register, and an `Error` for a setting that the runtime does not take.
SessionOptions make_options(const Runtime& runtime, const Recipe& recipe,
                            const Program* program = nullptr);

/// Throws a `config` error for a library that the runtime does not take.
void register_custom_ops(const Runtime& runtime, OrtSessionOptions* options,
                         const fs::path& library);

/// Appends one accelerator to `options` through the call that it needs. Throws `Refusal`.
void register_provider(const Runtime& runtime, OrtSessionOptions* options, const Step& step);

/// The same for one that may be a plugin's. The refusal names it.
void register_accelerator(const Runtime& runtime, OrtSessionOptions* options, const Fitted& fitted);

std::unique_ptr<LoadedModel> load_model(const Runtime& runtime, const Recipe& recipe,
                                        const std::vector<fs::path>& custom_ops,
                                        const LoadRequest& request, const Program* program);

}  // namespace whereon::backends::ort
