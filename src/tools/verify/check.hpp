#pragma once

#include <whereon/verify.hpp>
#include "accuracy/bounds.hpp"
#include "accuracy/compare.hpp"
#include "tools/model_under_test.hpp"

// The steps of `verify`, which `tune` takes too.
namespace whereon::tools {

struct Reference {
  /// For each case.
  std::vector<Tensors> outputs{};
  std::optional<Report> report{};
  /// The outputs that differ between two runs of the reference itself.
  std::vector<std::string> unsteady{};
  /// Those that it was computed under; empty for stored outputs.
  std::optional<Settings> settings{};
  /// The file, if it is not the one under test.
  std::optional<fs::path> model{};
};

/// Throws a `config` error for a tolerance that is no number from 0 up.
void check_tolerance(const Tolerance& tolerance);

/// The default. It is wider for a quantised model that the `reference` optimises differently.
double tolerance_for(const Report& report, const std::optional<Settings>& reference);

Reference compute_reference(const ModelUnderTest& subject, const Contender& how);

struct Thoroughness {
  int runs = 3;
  Tolerance tolerance{};
  /// For further values of the made-up inputs.
  double seconds = 0;
  /// They judge in place of the tolerance.
  std::vector<Bound> bounds{};
};

/// Runs each case several times under `settings`, one case after another, and then on other values.
Verification check_against(const Reference& reference, const ModelUnderTest& subject,
                           const Settings& settings, const Thoroughness& how);

/// The last step of that. It adds to the checks in `result`, and warns of rows that it has not
/// reached.
void try_other_values(const Reference& reference, const ModelUnderTest& subject,
                      ChildSession& tested, const Thoroughness& how, Verification& result);

}  // namespace whereon::tools
