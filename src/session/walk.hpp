#pragma once

#include <functional>

#include "session/loaded_candidate.hpp"

// The one place that tries a plan's candidates and falls back.
namespace whereon::session {

/// The candidate that works, and how it was reached.
struct Reached {
  Route route;
  std::unique_ptr<LoadedCandidate> loaded;
  Report report;
  /// It is the last resort, and the run that it had to survive failed here too.
  bool failed_its_test = false;
};

/// Tries the candidates in order until one loads. Throws `Error` if none does.
Reached walk(const Resolved& resolved, const variants::Variants& model);

/// A run that a candidate must survive; throws `backends::Refusal` if it does not.
using TestRun = std::function<void(const LoadedCandidate&)>;

/// Walks on from a candidate whose run failed, to one that passes `test_run` or to the last
/// resort. Throws `Error` if nothing is left.
Reached walk_on(const Reached& failed, const variants::Variants& model,
                const backends::Refusal& refusal, const TestRun& test_run);

}  // namespace whereon::session
