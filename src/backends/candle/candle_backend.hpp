#pragma once

#include "backends/backend.hpp"

namespace whereon::backends::candle {

Opened open(const Libraries& libraries);

}  // namespace whereon::backends::candle
