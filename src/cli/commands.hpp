#pragma once

#include "cli/arguments.hpp"

namespace whereon::cli {

/// Carries the command out and returns its exit status. Throws `Error`.
int execute(const Arguments& arguments);

}  // namespace whereon::cli
