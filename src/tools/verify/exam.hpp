#pragma once

#include "accuracy/judge.hpp"
#include "tools/verify/check.hpp"

namespace whereon::tools {

/// The cases that lossy forms are calibrated on, and the original's outputs on those that judge
/// them. With bounds, no case does both. The largest case is judged first, and the first few are
/// spread over the sizes.
class Exam {
 public:
  /// Leaves `subject` with the cases that judge. Throws a `config` error for inputs that are made
  /// up, or too few. `keeps_apart` divides the cases even without bounds.
  Exam(ModelUnderTest& subject, const std::vector<std::string>& accept, bool keeps_apart = false);

  /// A judge that has seen the form on all the cases.
  Judge take(const Contender& form) const;
  /// For a form that is judged step by step.
  Judge new_judge() const { return judge_.value(); }

  std::vector<Bound> bounds;
  std::vector<Tensors> calibration;
  std::vector<Diagnostic> caveats;

 private:
  const ModelUnderTest* subject_;
  /// Before it has seen a form.
  std::optional<Judge> judge_;
};

}  // namespace whereon::tools
