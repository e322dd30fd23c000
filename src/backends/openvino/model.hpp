#pragma once

#include "backends/backend.hpp"
#include "backends/openvino/library.hpp"

namespace whereon::backends::openvino {

std::unique_ptr<LoadedModel> load_model(const Library& library, const LoadRequest& request);

}  // namespace whereon::backends::openvino
