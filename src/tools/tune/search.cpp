#include "tools/tune/search.hpp"

#include "batching/proof.hpp"
#include "core/caller.hpp"
#include "core/text.hpp"
#include "model/locate.hpp"
#include "tools/destinations.hpp"
#include "tools/tune/cost.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kMostCases = 8;
constexpr std::size_t kCasesTimedWithBounds = 2;
// No form of a model with less of the time would be noticed, but its error might be.
constexpr double kLeastShare = 0.02;

struct OutOfTime : std::exception {};

// What merely repeats a default leaves the choice to the tuning.
Settings without_autos(Settings settings) {
  for (auto* value : {&settings.device, &settings.precision}) {
    if (lower(value->value_or("")) == "auto") value->reset();
  }
  if (settings.precision == "tuned") settings.precision.reset();
  const auto* policy = settings.policy ? std::get_if<std::string>(&*settings.policy) : nullptr;
  if (policy != nullptr && *policy == "auto") settings.policy.reset();
  return settings;
}

// Trimming leaves zeros in an output that has a value for each token, so only the user may ask it.
std::vector<std::string> batchings_for(const ModelUnderTest& subject) {
  const auto layout = batching::prove(subject.file.value()).layout;
  if (!layout) return {};
  std::vector<std::string> ways;
  const auto has_rows = [&](const auto& input) {
    return std::ranges::any_of(subject.cases, [&](const Case& each) {
      const auto shape = each.shapes.find(input.first);
      return shape != each.shapes.end() && !shape->second.empty() && shape->second.front() > 1;
    });
  };
  if (std::ranges::any_of(layout->inputs, has_rows)) ways.emplace_back("split");
  if (layout->mask &&
      std::ranges::all_of(layout->outputs, [](const auto& each) { return each.second == 0; }))
    ways.emplace_back("trim");
  return ways;
}

void check_for_bounds(const ModelUnderTest& subject, const TuneOptions& options,
                      const Settings& pinned) {
  if (options.export_dir) {
    Destinations destinations(subject.model, overlay(options.settings, {.precision = "auto"}));
    destinations.spare(options.workload);
    destinations.check_folder(tuned::folder_in(*options.export_dir, subject.file->digest()));
  }
  if (!pinned.precision) return;
  throw Error(
      ErrorCode::config,
      strf("with bounds, tune chooses the precision, so it cannot be {}", *pinned.precision), {},
      {strf("leave out {}, or {}", spelled("precision"), spelled("accept"))});
}

}  // namespace

std::string words_of(const Error& error) {
  return error.causes().empty() ? error.message() : error.causes().front();
}

Search::Search(const fs::path& model, TuneOptions options, std::string aim)
    : options_(std::move(options)),
      subject_(model, options_.settings, options_.workload, options_.supervision),
      space_{std::move(aim), without_autos(subject_.settings), Host::current()},
      new_sizes_(share_of_new_sizes(subject_.cases)) {
  subject_.supervisor.supervision.progress = [this](std::string_view doing, double /*done*/) {
    const double done = watch_.seconds() / options_.budget;
    if (options_.supervision.progress) options_.supervision.progress(doing, std::min(done, 1.0));
    if (done > 1 && may_stop_) throw OutOfTime();
  };
  try {
    scratch_.emplace(fs::temp_directory_path());
  } catch (const std::system_error&) {
    scratch_.reset();  // providers then compile in each repetition
  }
}

void Search::explore(std::optional<double> share) {
  survey();
  start();
  result_.share = share;
  if (!exam_) {
    try_settings();
    return confirm();
  }
  const auto is_a_form = [](const Tuned& each) {
    return each.form && !each.form->accuracy.empty();
  };
  if (share.value_or(1) < kLeastShare &&
      std::ranges::none_of(earlier_results(space_.pinned), is_a_form)) {
    result_.diagnostics.push_back({Level::info, "little_to_gain",
                                   "to try forms of this model all the same, tune it alone, with "
                                   "the recording as its inputs"});
  } else {
    within_budget([&] {
      try_forms();
      for (const Stage stage : stages(/*has_bounds=*/true)) refine(stage);
    });
  }
  choose();
}

TuneResult Search::finish() && {
  result_.report = best_report();
  store();
  if (const auto& why = result_.unfinished) {
    warn(is_out_of_time_ ? "budget_spent" : "search_unfinished",
         strf("{}: {}; {}", why->message(), words_of(*why), join(why->hints(), "; ")));
  } else if (!exam_ && !result_.cost && !subject_.info.numerics().quantization) {
    result_.diagnostics.push_back(
        {Level::info, "try_accept",
         "int8 or bf16 may be faster: with real inputs, add a bound such as " +
             spelled("accept", "cosine=0.998")});
  }
  result_.model = subject_.model;
  result_.cases = subject_.cases;
  result_.seconds = watch_.seconds();
  return std::move(result_);
}

void Search::survey() {
  if (options_.is_lossy()) {
    check_for_bounds(subject_, options_, space_.pinned);
    result_.accept =
        texts_of(exam_.emplace(subject_, options_.accept, /*keeps_apart=*/true).bounds);
    result_.accept_command = options_.accept_command;
    result_.diagnostics = exam_->caveats;
  } else {
    subject_.thin_out(kMostCases);
    subject_.supervisor.doing = "computing the reference";
    // Not the unoptimised model, as for `verify`: what a session answers must not change.
    reference_ = compute_reference(subject_, subject_.reference_settings());
  }
  if (!reference_.unsteady.empty()) {
    warn("not_deterministic",
         strf("{} differs from run to run, so only settings that cannot change the outputs are "
              "tried; give inputs that turn its randomness off",
              join(reference_.unsteady)));
    space_.may_change_numbers = false;
    for (Tensors& outputs : reference_.outputs) outputs = {};
  }
  timed_.emplace(subject_).thin_out(exam_ ? kCasesTimedWithBounds : kMostCases);
  offered_ = ChildSession(subject_.supervisor).info(isolated({.providers = {"cpu"}}));
  space_.offers = offered_.runtime.value_or(RuntimeReport()).offers;
  space_.half =
      space_.pinned.fp16_model ? space_.pinned.fp16_model : model::locate(subject_.model).fp16;
  if (!space_.pinned.batching) space_.batchings = batchings_for(*timed_);
}

// The settings as given come first; where they leave the device open and fail, the CPU.
void Search::start() {
  TuneTrial given{exam_ ? "as named" : "as given"};
  const bool chooses = !space_.pinned.device && space_.pinned.providers.empty();
  if (exam_) {
    subject_.supervisor.doing = "checking the model as named";
    Lane lane = open_lane(first_, kCasesInAHeat);
    given.report = lane.session().report();
    lead_with(std::move(lane));
  } else if (!chooses || !qualifies(first_, given)) {
    if (chooses) {
      result_.trials.push_back(given);
      if (given.report) std::erase(space_.offers, given.report->active().front());
      first_.change.device = "cpu";
      given = {"device=cpu"};
    }
    if (const auto failure = examine(first_, given)) throw Error(*failure);
  }
  given.outcome = "start";
  first_.trial = result_.trials.size();
  result_.trials.push_back(given);
  best_ = first_;
}

void Search::try_settings() {
  const std::vector<Stage> all = stages(/*has_bounds=*/false);
  const auto has_changes = [&](Stage stage) { return !stage(space_, best_report()).empty(); };
  for (auto stage = all.begin(); stage != all.end(); ++stage) {
    const auto races_left = 2 + std::count_if(stage + 1, all.end(), has_changes);  // with the last
    std::vector<Entrant> entrants;
    for (const Candidate& change : (*stage)(space_, best_report())) {
      entrants.push_back({.name = change.name,
                          .change = overlay(best_.change, change.settings),
                          .trial = result_.trials.size()});
      result_.trials.push_back({change.name, "not_tried"});
    }
    within_budget(
        [&] { attempt(entrants, std::span(result_.trials).last(entrants.size()), races_left); });
  }
}

// The best of several noisy figures flatters, so the whole gain is measured once more.
void Search::confirm() {
  if (best_.name.empty()) return;
  within_budget([&] { result_.cost = race_the_first(best_, /*is_final=*/true).cost; });
  if (!result_.cost || result_.cost->verdict == Verdict::better) return;
  for (TuneTrial& trial : result_.trials) {
    if (trial.outcome != "kept") continue;
    trial.outcome = "no_difference";
    trial.detail = kGainDidNotShow;
  }
  best_ = first_;
  result_.cost.reset();
}

void Search::within_budget(const std::function<void()>& work) {
  if (is_out_of_time_) return;
  // One that hangs must leave time for the others.
  double& time_limit = subject_.supervisor.supervision.time_limit;
  time_limit = std::min(time_limit, options_.budget / 3);
  may_stop_ = true;
  try {
    work();
  } catch (const OutOfTime&) {
    is_out_of_time_ = true;
  } catch (const CrashOrHang& lost) {  // the best so far, under the budget's tighter limit
    if (!lost.timed_out) throw;
    is_out_of_time_ = true;
  }
  may_stop_ = false;
  time_limit = options_.supervision.time_limit;
}

void Search::warn(const char* code, std::string message) {
  result_.diagnostics.push_back({Level::warning, code, std::move(message)});
}

}  // namespace whereon::tools
