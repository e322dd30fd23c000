#pragma once

#include <variant>

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// Registers one accelerator on throw-away options: the device that it opens, or why not.
std::variant<Device, Failure> probe(const Runtime& runtime, const Step& step, const Host& host);

}  // namespace whereon::backends::ort
