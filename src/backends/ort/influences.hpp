#pragma once

#include "backends/backend.hpp"

// The ways into ONNX Runtime that bypass whereon's settings.
namespace whereon::backends::ort {

/// Those of the runtime's environment variables that are set, and that choose kernels or types.
Entries variables_that_change_numbers();

/// Adds the libraries' digests, if the model has operators that could come from them.
void add_custom_ops(Influences& influences, const ModelInfo& model,
                    const std::vector<fs::path>& libraries);

/// Under ORT_LOAD_CONFIG_FROM_MODEL=1, the runtime discards all the options that it is given, and
/// takes those in the model's metadata, or its defaults.
bool takes_options_from_model();
/// Corrects what `loaded` says of itself. Throws if the request depends on a discarded option.
void note_options_from_model(const LoadRequest& request, LoadedModel& loaded);

}  // namespace whereon::backends::ort
