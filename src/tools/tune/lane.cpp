#include "tools/tune/lane.hpp"

#include <cmath>
#include <set>

#include "core/text.hpp"
#include "tools/tune/cost.hpp"

namespace whereon::tools {
namespace {

// Fewer cases were picked by hand, and do not show how often a size comes again.
constexpr std::size_t kLeastToTellSizes = 6;
constexpr int kMostRounds = 5;
// Seconds. A small model runs several times in a turn, and its first, cold run does not count.
constexpr double kTurn = 0.03;
// Two that are within this share of each other get so many times as long.
constexpr double kCloseRace = 0.15;
constexpr double kForACloseRace = 2.5;
// A gain on known sizes that is so much larger is worth telling.
constexpr double kWorthTelling = 1.1;

}  // namespace

std::optional<double> share_of_new_sizes(const std::vector<Case>& cases) {
  if (cases.size() < kLeastToTellSizes ||
      std::ranges::any_of(cases, [](const Case& each) { return !each.made_up.empty(); }) ||
      std::ranges::count(cases, cases.front().shapes, &Case::shapes) == std::ssize(cases))
    return std::nullopt;
  const auto is_alone = [&](const Case& each) {
    return std::ranges::count(cases, each.shapes, &Case::shapes) == 1;
  };
  return static_cast<double>(std::ranges::count_if(cases, is_alone)) /
         static_cast<double>(cases.size());
}

Lane::Lane(const ModelUnderTest& subject, const Contender& form, std::size_t count,
           double new_sizes, Judge* judge)
    : child_(subject.start(form)),
      count_(std::min(count, subject.cases.size())),
      first_timed_(count_ < subject.cases.size() ? 1 : 0) {
  // What only a session's first run and its largest cost is no size's own.
  const std::size_t largest = subject.by_size().back();
  std::set<std::map<std::string, Shape>> seen{subject.cases[largest].shapes};
  if (!seen.contains(subject.cases.front().shapes)) child_.time_once(largest);
  std::vector<double> surcharges;
  std::vector<Tensors> outputs;
  for (std::size_t i = 0; i < count_; ++i) {
    Message first = child_.ask({{{"do", "run"}, {"case", i}, {"return", true}}});
    if (seen.insert(subject.cases[i].shapes).second && new_sizes > 0)
      surcharges.push_back(first.body.at("seconds").get<double>() - child_.time_once(i));
    if (judge != nullptr) outputs.push_back(std::move(first.tensors));
  }
  if (!surcharges.empty()) for_new_sizes_ = new_sizes * std::max(0.0, quantile(surcharges, 0.5));
  for (const Tensors& each : outputs) judge->add(each);
}

double Lane::peak_memory() {
  return optional_at<double>(child_.ask({{{"do", "look"}}}).body, "peak").value_or(0);
}

double Lane::take_turn(std::size_t index, double seconds) {
  const Message answer = child_.ask({{{"do", "time"}, {"case", index}, {"seconds", seconds}}});
  const auto times = answer.tensors[0].values<double>();
  return quantile({times.begin(), times.end()}, 0.5) + for_new_sizes_;
}

Pace Lane::beside(Lane& rival, const Pace& its_pace, double seconds) {
  Series ratios(count_ - first_timed_);
  Series named(ratios.size());
  std::vector<double> all;
  const Stopwatch watch;
  for (int round = 0; round < kMostRounds; ++round) {
    for (std::size_t i = 0; i < ratios.size(); ++i) {
      const double own = take_turn(first_timed_ + i, kTurn);
      named[i].push_back(rival.take_turn(first_timed_ + i, kTurn) /
                         (its_pace.by_case.empty() ? 1 : its_pace.by_case[i]));
      ratios[i].push_back(all.emplace_back(own / named[i].back()));
    }
    const double lead = std::abs(std::log(quantile(all, 0.5) / its_pace.cost.median));
    const bool has_lost = std::ranges::min(all) > kMostSlowdown * its_pace.cost.median;
    if (has_lost || watch.seconds() > seconds * (lead < kCloseRace ? kForACloseRace : 1)) break;
  }

  Pace pace;
  double own = 0;
  double theirs = 0;
  for (std::size_t i = 0; i < ratios.size(); ++i) {
    own += pace.by_case.emplace_back(quantile(ratios[i], 0.5)) * quantile(named[i], 0.5);
    theirs += quantile(named[i], 0.5);
  }
  const double cost = own / theirs;
  const double low = cost * quantile(all, 0.25) / quantile(all, 0.5);
  const double high = cost * quantile(all, 0.75) / quantile(all, 0.5);
  pace.cost = {cost, low, high, (high - low) / cost, verdict_of(cost)};

  const double known = (own - (for_new_sizes_ * static_cast<double>(ratios.size()))) / theirs;
  const auto slowest = std::ranges::max_element(pace.by_case);
  if (pace.cost.verdict != Verdict::better) {
    if (known < kWorthTheChange) pace.detail = kGainsOnKnownSizes;
  } else if (*slowest > kMostSlowdown) {
    pace.cost.verdict = Verdict::worse;
    pace.detail = strf("it is {:.2f}× slower on one case", *slowest);
  } else if (known > 0 && known * kWorthTelling < cost) {
    pace.detail = strf("{:.2f}× on sizes that it has run before", 1 / known);
  }
  return pace;
}

}  // namespace whereon::tools
