#pragma once

#include <memory>

#include "backends/ort/plugins.hpp"
#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

std::unique_ptr<LoadedModel> load_model(const Runtime& runtime, const Plugins& plugins,
                                        const LoadRequest& request);

}  // namespace whereon::backends::ort
