#pragma once

#include <limits>

#include <whereon/verify.hpp>

namespace whereon {

/// Allows any finite difference, for outputs that bounds judge.
inline constexpr Tolerance kAnyError{0, std::numeric_limits<double>::infinity()};

/// Adds one run's tensor to `check`. `tolerance.relative` must be set.
void compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance, int run,
             OutputCheck& check);

}  // namespace whereon
