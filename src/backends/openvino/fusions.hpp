#pragma once

#include "backends/mending.hpp"

namespace whereon::backends::openvino {

/// The nodes that it computes rightly alone, and wrongly once it has joined them with others.
Flaws fusion_flaws();

}  // namespace whereon::backends::openvino
