#pragma once

#include "tools/model_under_test.hpp"

namespace whereon::tools {

/// Runs the user's cases as the application would. A race repeats a few of them, and so misses
/// what a backend spends on each size that it has not seen, in time and in memory.
class Replay {
 public:
  /// Before `subject` has lost any of its cases.
  explicit Replay(ModelUnderTest subject);

  /// Makes the `cost` that a race gave `form` over `baseline` no better than it is in a replay, and
  /// then says so in `detail`. Does nothing unless the cases are real, and vary in size.
  void correct(const Contender& baseline, const Contender& form, std::string_view aim,
               const Supervisor& supervisor, Ratio& cost, std::optional<std::string>& detail);

 private:
  struct Figures {
    /// The least that each timed case took.
    std::vector<double> seconds{};
    double peak = 0;
  };
  void run(const Contender& contender, Figures& figures) const;

  /// With the cases in the order in which they run. The first `untimed_` warm the session up.
  ModelUnderTest subject_;
  std::size_t untimed_ = 0;
};

}  // namespace whereon::tools
