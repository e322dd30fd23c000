#include "tools/tune/replay.hpp"

#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "tools/tune/cost.hpp"

namespace whereon::tools {
namespace {

// Fewer cases were picked by hand, and do not show how often a size comes again.
constexpr std::size_t kLeastToReplay = 6;
constexpr std::size_t kMostTimedInReplay = 16;
constexpr std::size_t kMostWarmedInReplay = 32;
constexpr int kLeastReplays = 2;
constexpr int kMostReplays = 5;
constexpr double kSecondsForReplays = 2;

}  // namespace

// A size that is in the sample twice is taken to be common, and so to be warm in a running
// application. One that is there once stands for the sizes that never come again.
Replay::Replay(ModelUnderTest subject) : subject_(std::move(subject)) {
  std::map<std::map<std::string, Shape>, std::vector<std::size_t>> by_shapes;
  bool are_real = subject_.cases.size() >= kLeastToReplay;
  for (std::size_t i = 0; i < subject_.cases.size(); ++i) {
    by_shapes[subject_.cases[i].shapes].push_back(i);
    are_real = are_real && subject_.cases[i].made_up.empty();
  }
  if (!are_real || by_shapes.size() == 1) {
    subject_.keep_cases({});
    return;
  }
  std::vector<std::size_t> timed = subject_.by_size();
  std::vector<std::size_t> order;
  for (const auto& [shapes, cases] : by_shapes) {
    if (cases.size() > 1) order.push_back(cases.front());
  }
  // What only a session's first run and its largest cost is no size's own.
  const std::size_t largest = timed.back();
  if (by_shapes[subject_.cases[largest].shapes].size() == 1) timed.pop_back();
  timed = spread_over(timed, kMostTimedInReplay);
  std::ranges::sort(timed);
  order = spread_over(order, kMostWarmedInReplay);
  for (const std::size_t index : timed) {
    const auto& alike = by_shapes[subject_.cases[index].shapes];
    if (alike.size() > 1 && !contains(order, alike.front())) order.push_back(alike.front());
  }
  order.insert(order.begin(), largest);
  untimed_ = order.size();
  append(order, timed);
  subject_.keep_cases(order);
}

void Replay::run(const Contender& contender, Figures& figures) const {
  ChildSession child = subject_.start(contender);
  figures.seconds.resize(subject_.cases.size() - untimed_, INFINITY);
  for (std::size_t i = 0; i < subject_.cases.size(); ++i) {
    const double seconds = child.time_once(i);
    if (i >= untimed_)
      figures.seconds[i - untimed_] = std::min(figures.seconds[i - untimed_], seconds);
  }
  const Json peak = child.ask({{{"do", "look"}}}).body.at("peak");
  figures.peak = peak.is_null() ? 0 : peak.get<double>();
}

void Replay::correct(const Contender& baseline, const Contender& form, std::string_view aim,
                     const Supervisor& supervisor, Ratio& cost,
                     std::optional<std::string>& detail) {
  if (subject_.cases.empty() || cost.verdict != Verdict::better) return;
  subject_.supervisor = supervisor;
  Figures before;
  Figures after;
  const Stopwatch watch;
  for (int i = 0; i < kLeastReplays || (i < kMostReplays && watch.seconds() < kSecondsForReplays);
       ++i) {
    run(baseline, before);
    run(form, after);
  }
  const double time = std::reduce(after.seconds.begin(), after.seconds.end()) /
                      std::reduce(before.seconds.begin(), before.seconds.end());
  const double replayed = aim != "memory" ? time : before.peak > 0 ? after.peak / before.peak : 0;
  if (replayed > cost.median) {
    const double factor = replayed / cost.median;
    cost = {replayed, cost.low * factor, cost.high * factor, cost.noise, verdict_of(replayed)};
    if (cost.verdict != Verdict::better) detail = kGainsOnKnownSizes;
  }
  if (aim == "memory" && time > kMostSlowdown) {
    cost.verdict = Verdict::worse;
    detail = strf("it is {:.2f}× slower as the sizes change", time);
  }
}

}  // namespace whereon::tools
