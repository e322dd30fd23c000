#pragma once

#include "backends/backend.hpp"
#include "backends/openvino/library.hpp"

namespace whereon::backends::openvino {

/// Compiles the request's model, unless `exported` holds it compiled.
std::unique_ptr<LoadedModel> load_model(const Library& library, const LoadRequest& request,
                                        const std::optional<fs::path>& exported = {});

}  // namespace whereon::backends::openvino
