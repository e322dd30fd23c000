#pragma once

#include <memory>

#include "backends/ort/plugins.hpp"
#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

std::unique_ptr<Engine> load_engine(const Runtime& runtime, const Plugins& plugins,
                                    const Attempt& attempt);

}  // namespace whereon::backends::ort
