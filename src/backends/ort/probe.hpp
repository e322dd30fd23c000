#pragma once

#include <variant>

#include "backends/ort/plugins.hpp"

namespace whereon::backends::ort {

/// Registers one accelerator on throw-away options: the device that it opens, or the root cause of
/// why not. Trying decides; files and drivers only explain.
std::variant<Registered, Failure> probe(const Runtime& runtime, const Plugins& plugins,
                                        const Step& step, const Host& host);

}  // namespace whereon::backends::ort
