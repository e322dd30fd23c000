#pragma once

#include <whereon/verify.hpp>

namespace whereon {

/// The plain tensors in two values, side by side, as far as their types and shapes agree.
struct Pairs {
  Pairs(const Tensor& actual, const Tensor& expected) { add(actual, expected); }

  std::vector<std::pair<Tensor, Tensor>> tensors;
  /// The first disagreement.
  std::optional<std::string> misfit;

 private:
  void add(const Tensor& actual, const Tensor& expected);
};

/// Adds one run's value to `check`. Without `tolerance.relative`, any finite difference passes.
void compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance, int run,
             OutputCheck& check);

}  // namespace whereon
