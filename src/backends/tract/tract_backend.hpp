#pragma once

#include "backends/backend.hpp"

namespace whereon::backends::tract {

Opened open(const Libraries& libraries);

}  // namespace whereon::backends::tract
