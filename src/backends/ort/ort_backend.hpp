#pragma once

#include "backends/backend.hpp"

namespace whereon::backends::ort {

/// Finds and starts ONNX Runtime.
Opened open(const Libraries& libraries);

}  // namespace whereon::backends::ort
