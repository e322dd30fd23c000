#pragma once

#include <whereon/verify.hpp>
#include "tools/model_under_test.hpp"

// The steps of `verify`, which `tune` takes too.
namespace whereon::tools {

struct Reference {
  /// For each case.
  std::vector<Tensors> outputs{};
  std::optional<Report> report{};
  /// The outputs that differ between two runs of the reference itself.
  std::vector<std::string> unsteady{};
};

/// Throws a `config` error for a tolerance that is no number from 0 up.
void check_tolerance(const Tolerance& tolerance);

Reference on_the_cpu(const ModelUnderTest& subject);

/// Runs each case `runs` times under `settings`, one case after another.
Verification check_against(const Reference& reference, const ModelUnderTest& subject,
                           const Settings& settings, int runs, const Tolerance& tolerance);

/// Adds one run's tensor to `check`. `tolerance.relative` must be set.
void compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance, int run,
             OutputCheck& check);

}  // namespace whereon::tools
