#pragma once

#include "accuracy/judge.hpp"
#include "tools/model_under_test.hpp"

namespace whereon::tools {

/// The share of the cases whose sizes are in no other, and so stand for sizes that never come
/// again. Empty unless the cases are real, and vary in size.
std::optional<double> share_of_new_sizes(const std::vector<Case>& cases);

/// A form's time over that of the model as named.
struct Pace {
  /// Of all the timed cases together.
  Ratio cost{};
  std::vector<double> by_case{};
  std::optional<std::string> detail{};
};

/// A form in a process that stays open, so that one load serves to judge it, to time it, and to
/// time the next forms against it.
class Lane {
 public:
  /// Runs the subject's first `count` cases, and hands their outputs to any `judge`. Of the
  /// application's runs, the share `new_sizes` is taken to cost what the first run on a size does.
  Lane(const ModelUnderTest& subject, const Contender& form, std::size_t count, double new_sizes,
       Judge* judge = nullptr);

  ChildSession& session() { return child_; }
  std::size_t count() const { return count_; }
  /// Of the process, in bytes; 0 where the system cannot say.
  double peak_memory();

  /// Takes turns with `rival` for about so long. `its_pace` is empty for the model as named.
  Pace beside(Lane& rival, const Pace& its_pace, double seconds);

 private:
  double take_turn(std::size_t index, double seconds);

  ChildSession child_;
  std::size_t count_;
  /// The first case only warms the session up, unless the cases are few.
  std::size_t first_timed_;
  /// What new sizes add to the average run.
  double for_new_sizes_ = 0;
};

}  // namespace whereon::tools
