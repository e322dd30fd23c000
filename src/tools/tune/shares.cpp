#include "tools/tune/shares.hpp"

#include <charconv>
#include <cmath>

#include "tools/model_under_test.hpp"
#include "tools/stopwatch.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kCasesToWeigh = 5;
// Another process can make a short run seem many times as long, so the quickest of several counts.
constexpr int kMostRunsOfACase = 8;
constexpr double kSecondsForACase = 0.3;

// Each run drew a random ticket, and those with the smallest were kept, under its name. So the
// largest of them tells what share of all runs they are.
double runs_behind(const std::vector<recording::RecordedCase>& cases) {
  const auto kept = static_cast<double>(cases.size());
  const std::string name = utf8(cases.back().file.stem());
  std::uint64_t ticket = 0;
  const char* end = std::from_chars(name.data(), name.data() + name.size(), ticket, 16).ptr;
  if (end != name.data() + (2 * sizeof ticket) || ticket == 0) return kept;
  return std::max(kept, (kept - 1) / std::ldexp(static_cast<double>(ticket), -64));
}

}  // namespace

double seconds_spent_in(const recording::Recorded& recorded, const TuneOptions& options) {
  const auto cases = recorded.cases();
  Workload workload;
  add_cases(workload, cases);
  ModelUnderTest subject(recorded.model(), options.settings, workload, options.supervision);
  subject.supervisor.doing = "finding the models that take the time";
  subject.thin_out(kCasesToWeigh);
  ChildSession child = subject.start(subject.reference_settings());
  child.time_once(0);
  double seconds = 0;
  for (std::size_t i = 0; i < subject.cases.size(); ++i) {
    const Stopwatch watch;
    double least = child.time_once(i);
    for (int runs = 1; runs < kMostRunsOfACase && watch.seconds() < kSecondsForACase; ++runs)
      least = std::min(least, child.time_once(i));
    seconds += least;
  }
  return seconds / static_cast<double>(subject.cases.size()) * runs_behind(cases);
}

}  // namespace whereon::tools
