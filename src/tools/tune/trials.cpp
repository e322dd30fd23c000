// How a change of settings is examined, and how entrants are raced.
#include "tools/tune/search.hpp"

#include "core/text.hpp"
#include "tools/tune/cost.hpp"
#include "tools/words/results.hpp"

namespace whereon::tools {
namespace {

constexpr int kCheckedRuns = 3;
constexpr int kRepeats = 3;
constexpr std::size_t kCasesForNewSizes = 16;
// Shares of the budget.
constexpr double kForOtherValues = 0.02;
constexpr double kForEachForm = 0.0125;
// Seconds.
constexpr double kLongestPerContender = 3;
constexpr double kLongestForMemory = 0.3;
constexpr double kSecondsForNewSizes = 1;
// Of a race's time, what is not planned for.
constexpr double kSlack = 0.15;

}  // namespace

bool survives(TuneTrial& trial, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const model::ModelChanged&) {
    throw;
  } catch (const CrashOrHang& lost) {
    trial.outcome = lost.timed_out ? "timed_out" : "crashed";
    trial.detail = words_of(lost);
  } catch (const Error& error) {
    trial.outcome = error.code() == ErrorCode::unavailable ? "unavailable" : "failed";
    trial.detail = words_of(error);
    if (error.code() == ErrorCode::unavailable && mentions(join(error.hints()), "pip install"))
      trial.detail = strf("{}; {}", words_of(error), error.hints().front());
  }
  return false;
}

Settings Search::isolated(const Settings& change) const {
  Settings settings = overlay(space_.pinned, change);
  settings.cache = scratch_ ? "read" : "off";
  settings.cache_dir = scratch_ ? std::optional(scratch_->path()) : std::nullopt;
  settings.tuned_dir.reset();
  settings.fallback = "strict";
  expect_nothing(settings);
  return settings;
}

Contender Search::contender_for(const Entrant& entrant) const {
  Settings settings = isolated(entrant.change);
  if (!exam_ || entrant.name.empty()) return settings;
  settings.fp16_model.reset();  // a form is one file
  return {settings, entrant.model ? entrant.model->path : subject_.info.path};
}

void Search::expect_real_device(const Report& report) const {
  if (report.providers.front().device.software == true && !space_.pinned.device &&
      space_.pinned.providers.empty())
    throw Error(ErrorCode::unavailable, "it is a software device");
}

std::optional<Error> Search::examine(const Entrant& entrant, TuneTrial& trial) {
  subject_.supervisor.doing = "checking " + trial.name;
  const Stopwatch watch;
  const Verification checked =
      check_against(reference_, subject_, isolated(entrant.change),
                    {kCheckedRuns, options_.tolerance, options_.budget * kForOtherValues});
  seconds_per_check_ = watch.seconds();
  expect_real_device(trial.report.emplace(checked.report));
  return checked.failure();
}

bool Search::qualifies(const Entrant& entrant, TuneTrial& trial) {
  std::optional<Error> wrong;
  if (!survives(trial, [&] { wrong = examine(entrant, trial); })) return false;
  if (!wrong) return true;
  trial.outcome = "wrong_numbers";
  trial.detail = words_of(*wrong);
  return false;
}

// Forms are many and differ by much, so their races are short. Settings share the time that is
// left.
std::vector<Samples> Search::race(std::vector<Contender> contenders, bool is_final,
                                  std::size_t races_left) {
  const bool is_memory = space_.aim == "memory";  // of which a process gives only one figure
  const auto count = static_cast<double>(contenders.size() + 1);
  Comparison comparison{.contenders = std::move(contenders), .repeats = kRepeats};
  if (exam_) {
    if (!is_memory) comparison.repeats = is_final ? 2 : 1;
    // A small model shows its speed in far less than its share of the budget.
    comparison.seconds = std::min(options_.budget * kForEachForm,
                                  1 + (static_cast<double>(subject_.info.size_bytes) / 50e6));
    comparison.least_rounds = is_memory ? 1 : 3;
    comparison.has_control = is_final;
  } else {
    const double share = (options_.budget - watch_.seconds()) / static_cast<double>(races_left);
    // Starting the processes of a repetition takes about as long as checking them did.
    const double start = count * seconds_per_check_ * space_.pinned.workers.value_or(1);
    if (kRepeats * start >= share / 2) --comparison.repeats;
    comparison.seconds = std::clamp((share * (1 - kSlack)) - (comparison.repeats * start), 0.1,
                                    (is_memory ? kLongestForMemory : kLongestPerContender) * count);
  }
  if (is_final) subject_.supervisor.doing = "confirming";
  timed_.value().supervisor = subject_.supervisor;
  return measure(comparison, *timed_);
}

// A race repeats a few cases, and so misses what a backend spends on each size that it has not
// seen, in time and in memory.
void Search::allow_for_new_sizes(const Entrant& rival, const Entrant& entrant, Pace& pace) const {
  Ratio& cost = pace.cost;
  if (!new_sizes_ || cost.verdict != Verdict::better) return;
  Lane before = open_lane(rival, kCasesForNewSizes);
  Lane after = open_lane(entrant, kCasesForNewSizes);
  const double time = after.beside(before, {}, kSecondsForNewSizes).cost.median;
  const bool is_memory = space_.aim == "memory";
  const double seen = is_memory ? after.peak_memory() / std::max(1.0, before.peak_memory()) : time;
  if (seen > cost.median) {
    const double factor = seen / cost.median;
    cost = {seen, cost.low * factor, cost.high * factor, cost.noise, verdict_of(seen)};
    if (cost.verdict != Verdict::better) pace.detail = kGainsOnKnownSizes;
  }
  if (is_memory && time > kMostSlowdown) {
    cost.verdict = Verdict::worse;
    pace.detail = strf("it is {:.2f}× slower as the sizes change", time);
  }
}

Pace Search::pace_in(const std::vector<Samples>& results, std::size_t index, const Entrant& rival,
                     const Entrant& entrant) {
  if (results[index].failure) std::rethrow_exception(results[index].failure);
  Pace pace;
  Ratio& cost = pace.cost = cost_for(space_.aim, results, index, pace.detail);
  if (exam_ && space_.aim != "memory" && !pace.detail && cost.high < kBeyondDoubt)
    cost.verdict = Verdict::better;
  // Threads, policies and levels treat a new size like any other.
  if (exam_ || rival.change.device != entrant.change.device ||
      rival.change.batching != entrant.change.batching)
    allow_for_new_sizes(rival, entrant, pace);
  return pace;
}

Pace Search::race_the_first(const Entrant& entrant, bool is_final) {
  const auto results = race({contender_for(first_), contender_for(entrant)}, is_final, 2);
  if (is_final && results[1].failure) return {};
  Pace pace = pace_in(results, 1, first_, entrant);
  // Without a control, only the rounds' own spread tells of the noise.
  if (Ratio& cost = pace.cost; !is_final)
    cost.noise = std::max(cost.noise, (cost.high - cost.low) / cost.median);
  return pace;
}

void Search::attempt(std::span<const Entrant> entrants, std::span<TuneTrial> trials,
                     std::size_t races_left) {
  std::vector<Contender> contenders{contender_for(best_)};
  std::vector<std::size_t> entered;
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    if (!qualifies(entrants[i], trials[i])) continue;
    contenders.push_back(contender_for(entrants[i]));
    entered.push_back(i);
  }
  if (entered.empty()) return;
  subject_.supervisor.doing = "timing " + join(names_of(entrants));
  const std::vector<Samples> results = race(contenders, /*is_final=*/false, races_left);

  std::optional<std::size_t> winner;
  double bar = 1;
  for (std::size_t place = 0; place < entered.size(); ++place) {
    TuneTrial& trial = trials[entered[place]];
    survives(trial, [&] {
      const Pace pace = pace_in(results, place + 1, best_, entrants[entered[place]]);
      const Ratio& cost = trial.cost.emplace(pace.cost);
      trial.outcome = cost.verdict == Verdict::better ? "beaten" : to_string(cost.verdict);
      trial.detail = pace.detail;
      if (cost.verdict != Verdict::better || cost.median >= bar) return;
      winner = place;
      bar = cost.median;
    });
  }
  if (!winner) return;
  TuneTrial& won = trials[entered[*winner]];
  warn_of_recompiling(won.name, results[*winner + 1]);
  won.outcome = "kept";
  best_ = entrants[entered[*winner]];
}

void Search::warn_of_recompiling(const std::string& name, const Samples& samples) {
  for (std::size_t i = 1; i < samples.cases.size(); ++i) {
    const double first = samples.cases[i].first_run.front().front();
    if (first < 0.1 || first < 10 * median_of(samples.cases[i].latency).value()) continue;
    return warn("slow_on_new_shapes",
                strf("with {}, the first run on a new shape took {}; pad inputs to a few sizes",
                     name, duration_text(first)));
  }
}

}  // namespace whereon::tools
