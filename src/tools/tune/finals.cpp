// Which of the forms that did well in their heats are kept.
#include "tools/tune/search.hpp"

#include "model/numerics.hpp"
#include "registry/backends.hpp"
#include "tools/tune/cost.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kCasesInTheFinal = 8;
constexpr double kSecondsForTheFinal = 3;

// What a form needs of a machine, from the least to the most.
enum class Needs { nothing, vnni, a_backend_or_device };

Needs needs_of(const Entrant& form, const Report& report) {
  if (!backends::is_default(report.backend) || report.accelerator_registered() != "cpu")
    return Needs::a_backend_or_device;
  Host older;
  older.cpus.instruction_set = {"avx2"};
  return form.model && model::can_saturate(model::ModelFile(form.model->path.value()), older)
             ? Needs::vnni
             : Needs::nothing;
}

// From the first that gained, forms were timed against each other, and so are off by the same
// factor.
void rescale(std::vector<TuneTrial>& trials, double factor) {
  bool has_led = false;
  for (TuneTrial& trial : trials) {
    has_led = has_led || trial.outcome == "beaten" || trial.outcome == "rejected";
    if (!has_led || !trial.cost) continue;
    for (double* figure : {&trial.cost->median, &trial.cost->low, &trial.cost->high})
      *figure *= factor;
  }
}

}  // namespace

bool Search::meets_bounds(const Entrant& finalist) {
  TuneTrial& trial = result_.trials[finalist.trial];
  if (trial.outcome != "beaten") return false;
  if (trial.cases == subject_.cases.size()) return true;
  if (is_out_of_time_) return false;
  bool meets = false;
  survives(trial, [&] {
    subject_.supervisor.doing = "checking " + trial.name + " on all cases";
    meets = mark(trial, exam_.value().take(contender_for(finalist)), subject_.cases.size());
  });
  return meets;
}

// The best of several noisy figures flatters, so the gain is measured again, in fresh processes and
// on more cases. A small one must also beat the noise of a control.
bool Search::gains_again(Entrant& finalist) {
  TuneTrial& trial = result_.trials[finalist.trial];
  Pace& pace = finalist.pace;
  const bool has_run = survives(trial, [&] {
    if (is_timed_in_lanes() && !is_out_of_time_ && pace.cost.median <= kBeyondDoubt) {
      subject_.supervisor.doing = "confirming " + trial.name;
      Lane named = open_lane(first_, kCasesInTheFinal);
      pace = open_lane(finalist, kCasesInTheFinal).beside(named, {}, kSecondsForTheFinal);
    }
    if (pace.cost.median > kBeyondDoubt) pace = race_the_first(finalist, /*is_final=*/true);
  });
  if (!has_run) return false;
  if (is_timed_in_lanes() && pace.cost.verdict == Verdict::better)
    rescale(result_.trials, pace.cost.median / trial.cost.value().median);
  trial.cost = pace.cost;
  trial.detail = pace.detail;
  if (pace.cost.verdict == Verdict::better) return true;
  trial.outcome = "no_difference";
  trial.detail = pace.detail.value_or(kGainDidNotShow);
  // No smaller gain would show either.
  for (Entrant& other : finalists_) {
    TuneTrial& its_trial = result_.trials[other.trial];
    if (its_trial.outcome != "beaten" || other.pace.cost.median <= kBeyondDoubt) continue;
    its_trial.outcome = "no_difference";
    its_trial.cost.value().verdict = Verdict::no_difference;
  }
  return false;
}

void Search::choose() {
  lead_with({});
  drop_second_choice();
  const auto holds = [&](Entrant& each) { return meets_bounds(each) && gains_again(each); };
  finalists_.erase(finalists_.begin(), std::ranges::find_if(finalists_, holds));
  best_ = finalists_.empty() ? first_ : finalists_.front();
  TuneTrial& trial = result_.trials[best_.trial];
  result_.cost = trial.cost;
  if (finalists_.empty()) return;
  trial.outcome = "kept";

  const Needs needs = needs_of(best_, best_report());
  for (const Entrant& other : std::span(finalists_).subspan(1)) {
    TuneTrial& its_trial = result_.trials[other.trial];
    if (needs_of(other, its_trial.report.value()) >= needs || !meets_bounds(other)) continue;
    its_trial.outcome = "second_choice";
    second_ = other;
    return;
  }
}

void Search::drop_second_choice() {
  if (const auto second = std::exchange(second_, {}))
    result_.trials[second->trial].outcome = "beaten";
}

const Entrant& Search::entrant_for(Pick pick) const {
  if (pick == Pick::second_choice && second_) return *second_;
  return pick == Pick::as_named ? first_ : best_;
}

void Search::reject(Pick pick, const std::string& why, bool with_the_rest) {
  if (pick == Pick::second_choice ? !second_ : best_.name.empty()) return;
  const std::size_t index = entrant_for(pick).trial;
  drop_second_choice();
  result_.trials[index].outcome = "rejected";
  result_.trials[index].detail = why;
  if (pick == Pick::second_choice) return;
  finalists_.erase(finalists_.begin(), with_the_rest ? finalists_.end() : finalists_.begin() + 1);
  choose();
}

}  // namespace whereon::tools
