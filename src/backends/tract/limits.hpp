#pragma once

#include "backends/mending.hpp"

namespace whereon::backends::tract {

/// The forms of nodes that tract would compute wrongly.
Flaws tracts_flaws();

}  // namespace whereon::backends::tract
