#pragma once

#include <exception>
#include <optional>
#include <vector>

#include "tools/bench/statistics.hpp"
#include "tools/model_under_test.hpp"

namespace whereon::tools {

/// What one set of settings measured on one case, in seconds.
struct Timings {
  Series first_run;
  /// For each round: the median run, the time between results of all workers, the processor time.
  Series latency;
  Series interval;
  Series cpu;
  /// Of every run.
  std::vector<double> times;
};

struct Samples {
  /// The `Error` that put it out of the comparison.
  std::exception_ptr failure;
  std::optional<Report> report{};
  Series load{};
  Series peak{};
  Series retained{};
  std::vector<Timings> cases{};
  /// For each case, if the comparison `keeps_outputs`.
  std::vector<Tensors> outputs{};
};

struct Comparison {
  std::vector<Contender> contenders{};
  /// How often every process is started anew.
  int repeats = 3;
  /// About how long the rounds take in all.
  double seconds = 1;
  int least_rounds = 2;
  /// Without it, the last result is a copy of the first, and so shows no noise.
  bool has_control = true;
  bool keeps_outputs = false;
};

/// Runs the contenders in turns, in an order that changes with each round. Each has as many
/// processes as its `workers`, which run at once. The first is entered twice, and its second self,
/// the A/A control, is the last result. Throws if the first fails.
std::vector<Samples> measure(const Comparison& comparison, ModelUnderTest& subject);

}  // namespace whereon::tools
