// How a lossy form is tried: on a sample of the cases, and on the rest only if it can win.
#include "tools/tune/search.hpp"

#include "core/text.hpp"
#include "model/numerics.hpp"
#include "tools/tune/cost.hpp"

namespace whereon::tools {
namespace {

constexpr double kSecondsForAHeat = 1;
// An error on the sample that is so many times the bound's is no bad luck.
constexpr double kFarOff = 4;
// Bytes. A larger model does not wait in memory while a form is derived.
constexpr std::uint64_t kLargestThatWaits = 1'000'000'000;

bool trims(const Report& report) {
  return contains(report.model.value().influences, Entries::value_type("batching", "trim"));
}

}  // namespace

// Memory, and workers that compete, show only in a race of fresh processes.
bool Search::is_timed_in_lanes() const {
  return space_.aim != "memory" && space_.pinned.workers.value_or(1) == 1;
}

Lane Search::open_lane(const Entrant& entrant, std::size_t cases, Judge* judge) const {
  return {subject_, contender_for(entrant), cases, new_sizes_.value_or(0), judge};
}

// Closing a session stores what its provider has compiled, for the next load.
void Search::lead_with(std::optional<Lane> lane) {
  if (is_timed_in_lanes()) std::swap(lane, leader_);
  TuneTrial ignored;
  if (lane) survives(ignored, [&] { lane->session().close(); });
}

void Search::make_room() {
  if (subject_.info.size_bytes > kLargestThatWaits) lead_with({});
}

// The best so far is quicker to run than the model as named, and is the one to beat.
Pace Search::pace_of(const Entrant& entrant, Lane& lane) {
  if (!is_timed_in_lanes()) return race_the_first(entrant, /*is_final=*/false);
  // An exception may leave it in the middle of a run, so it is put back only afterwards.
  auto leader = std::exchange(leader_, {});
  if (!leader) leader = open_lane(best_, kCasesInAHeat);
  Pace pace = lane.beside(*leader, best_.pace, kSecondsForAHeat);
  leader_ = std::move(leader);
  return pace;
}

bool Search::mark(TuneTrial& trial, const Judge& judge, std::size_t cases) const {
  const Judgement judgement = judge.judge(/*for_other_inputs=*/cases == subject_.cases.size());
  trial.cases = cases;
  trial.accuracy = judge.accuracy();
  if (!exam_->bounds.empty()) trial.error_ratio = std::min(judgement.error_ratio, 1e9);
  if (judgement.missed.empty()) return true;
  trial.outcome = "inaccurate";
  trial.detail = judgement.missed.front();
  return false;
}

// An inaccurate form is timed too, so that the user sees what a looser bound would gain.
void Search::run_heat(Entrant entrant, TuneTrial& trial) {
  subject_.supervisor.doing = "checking " + trial.name;
  Judge judge = exam_.value().new_judge();
  Lane lane = open_lane(entrant, kCasesInAHeat, &judge);
  const Report& report = trial.report.emplace(lane.session().report());
  expect_real_device(report);
  if (entrant.model && report.accelerator_registered() == "cpu" &&
      model::can_saturate(model::ModelFile(entrant.model->path.value()), space_.host))
    throw Error(ErrorCode::unavailable, "its sums can saturate on this CPU, which has no VNNI");
  // Its masked positions would count against the reference's zeros.
  if (trims(result_.trials.front().report.value()) && !trims(report))
    throw Error(ErrorCode::unavailable, "its padding cannot be trimmed");

  subject_.supervisor.doing = "timing " + trial.name;
  entrant.pace = pace_of(entrant, lane);
  const Ratio cost = entrant.pace.cost;
  const bool can_win = cost.verdict == Verdict::better && cost.median < cost_to_beat();
  std::size_t judged = lane.count();
  const double all = static_cast<double>(subject_.cases.size()) / static_cast<double>(judged);
  if (can_win && judge.judge(/*for_other_inputs=*/false).error_ratio < std::max(kFarOff, all)) {
    subject_.supervisor.doing = strf("checking {} on all cases", trial.name);
    for (; judged < subject_.cases.size(); ++judged) judge.add(lane.session().outputs_of(judged));
  }
  trial.cost = cost;
  trial.left = entrant.left;
  if (!mark(trial, judge, judged)) return;
  trial.outcome = cost.verdict == Verdict::better ? "beaten" : to_string(cost.verdict);
  trial.detail = entrant.pace.detail;
  if (cost.verdict != Verdict::better) return;

  const auto is_slower = [&](const Entrant& other) { return other.pace.cost.median > cost.median; };
  finalists_.insert(can_win ? finalists_.begin()
                            : std::find_if(finalists_.begin() + (finalists_.empty() ? 0 : 1),
                                           finalists_.end(), is_slower),
                    entrant);
  if (!can_win) return;
  best_ = std::move(entrant);
  lead_with(std::move(lane));
}

const TuneTrial& Search::attempt(Entrant entrant) {
  entrant.trial = result_.trials.size();
  TuneTrial& trial = result_.trials.emplace_back(TuneTrial{entrant.name, "not_tried"});
  survives(trial, [&] { run_heat(entrant, trial); });
  return trial;
}

double Search::cost_to_beat() const { return kWorthTheChange * best_.pace.cost.median; }

}  // namespace whereon::tools
