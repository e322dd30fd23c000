#pragma once

#include "backends/mending.hpp"

// The rows that more than one backend has in its table.
namespace whereon::backends::flaws {

/// Those of both tract and OpenVINO.
Flaws common();
/// These round to float16 at each step, where ONNX Runtime rounds only the result.
Flaw float16_steps(std::string_view operators);

}  // namespace whereon::backends::flaws
