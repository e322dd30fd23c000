#pragma once

#include <whereon/verify.hpp>

namespace whereon::tools {

/// Adds one run's tensor to `check`. `tolerance.relative` must be set.
void compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance, int run,
             OutputCheck& check);

}  // namespace whereon::tools
