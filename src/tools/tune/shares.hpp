#pragma once

#include <whereon/tune.hpp>

#include "recording/recording.hpp"

namespace whereon::tools {

/// About how long the application spent in a recorded model, had it run on this machine's CPU.
double seconds_spent_in(const recording::Recorded& recorded, const TuneOptions& options);

}  // namespace whereon::tools
