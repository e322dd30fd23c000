// Varies one kind of setting at a time, and keeps what gives the same numbers at a lower cost.
#include "cache/store.hpp"
#include "core/caller.hpp"
#include "core/text.hpp"
#include "model/locate.hpp"
#include "tools/bench/words.hpp"
#include "tools/tune/changes.hpp"
#include "tools/tune/cost.hpp"
#include "tools/tune/search.hpp"
#include "tools/verify/check.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kMostCases = 8;
constexpr int kCheckedRuns = 3;
constexpr double kShareForOtherValues = 0.02;
constexpr int kRepeats = 3;
constexpr double kLongestPerContender = 3;
constexpr double kLongestForMemory = 0.3;
// Of a comparison's time, what is not planned for.
constexpr double kSlack = 0.15;

class SettingsSearch : Search {
 public:
  SettingsSearch(const fs::path& model, const TuneOptions& options, const std::string& aim)
      : Search(model, options, aim), space_{aim, pinned_, Host::current()}, best_(pinned_) {}

  TuneResult tune() && {
    survey();
    start();
    for (std::size_t i = 0; i < stages().size(); ++i) try_stage(i);
    confirm();
    store();
    if (!result_.cost && !result_.unfinished && !subject_.info.numerics().quantization) {
      result_.diagnostics.push_back({Level::info, "try_accept",
                                     "int8 or bf16 may be faster: with real inputs, add a bound "
                                     "such as " +
                                         spelled("accept", "cosine=0.998")});
    }
    return finish();
  }

 private:
  void survey() {
    subject_.thin_out(kMostCases);
    subject_.supervisor.doing = "computing the reference";
    // Not the unoptimised model, as for `verify`: a profile must not change what a session answers.
    reference_ = compute_reference(subject_, subject_.reference_settings());
    if (!reference_.unsteady.empty()) {
      warn("not_deterministic",
           strf("{} differs from run to run, so only settings that cannot change the outputs are "
                "tried; give inputs that turn its randomness off",
                join(reference_.unsteady)));
      space_.may_change_numbers = false;
      for (Tensors& outputs : reference_.outputs) outputs = {};
    }
    space_.offers = offers();
    space_.has_half_weights =
        best_.fp16_model || (is_folder(subject_.model) && model::locate(subject_.model).fp16);
    space_.has_indices = std::ranges::any_of(subject_.info.ops, [](const auto& op) {
      return op.first.starts_with("Gather") || op.first.starts_with("Scatter") ||
             op.first == "OneHot";
    });
    space_.may_change_backend =
        std::ranges::all_of(subject_.cases,
                            [](const Case& each) { return each.made_up.empty(); }) &&
        std::ranges::none_of(subject_.info.inputs, &ValueInfo::optional) &&
        best_.session_options.empty() && best_.custom_ops.empty();
  }

  // The settings as given come first; where they leave the device open and fail, the CPU.
  void start() {
    TuneTrial given{"as given"};
    const bool chooses = !best_.device && best_.providers.empty();
    if (!chooses) {
      const Verification checked = check(best_, given);
      if (const auto failure = checked.failure()) throw Error(*failure);
    } else if (!passes(best_, given)) {
      result_.trials.push_back(given);
      if (given.report) std::erase(space_.offers, given.report->active().front());
      best_.device = found_.device = "cpu";
      given = {"device=cpu"};
      if (const auto failure = check(best_, given).failure()) throw Error(*failure);
    }
    given.outcome = "start";
    result_.trials.push_back(given);
    result_.report = first_report_ = given.report.value();
    first_ = best_;
    first_found_ = found_;
  }

  Verification check(const Settings& settings, TuneTrial& trial) {
    subject_.supervisor.doing = "checking " + trial.name;
    const Stopwatch watch;
    Verification checked =
        check_against(reference_, subject_, isolated(settings),
                      {kCheckedRuns, options_.tolerance, options_.budget * kShareForOtherValues,
                       /*strains=*/settings.backend != space_.pinned.backend});
    seconds_per_check_ = watch.seconds();
    trial.report = checked.report;
    return checked;
  }

  bool passes(const Settings& settings, TuneTrial& trial) {
    try {
      if (const auto failure = check(settings, trial).failure()) {
        trial.outcome = "wrong_numbers";
        trial.detail = words_of(*failure);
        return false;
      }
    } catch (const Error&) {
      note_failure(trial, std::current_exception());
      return false;
    }
    if (trial.report->providers.front().device.software != true || space_.pinned.device)
      return true;
    trial.outcome = "unavailable";
    trial.detail = "it is a software device";
    return false;
  }

  std::vector<Samples> comparison(const std::vector<Settings>& contenders,
                                  std::size_t comparisons_left) {
    Comparison comparison;
    for (const Settings& settings : contenders)
      comparison.contenders.emplace_back(isolated(settings));
    const auto count = static_cast<double>(contenders.size() + 1);
    const double share =
        (options_.budget - watch_.seconds()) / static_cast<double>(comparisons_left);
    // Starting the processes of a repetition takes about as long as checking them did.
    const double start = count * seconds_per_check_ * best_.workers.value_or(1);
    comparison.repeats = kRepeats * start < share / 2 ? kRepeats : kRepeats - 1;
    comparison.seconds =
        std::clamp((share * (1 - kSlack)) - (comparison.repeats * start), 0.1,
                   (space_.aim == "memory" ? kLongestForMemory : kLongestPerContender) * count);
    return measure(comparison, subject_);
  }

  void try_stage(std::size_t stage) {
    const std::vector<Candidate> changes = stages()[stage](space_, result_.report);
    std::vector<TuneTrial> trials;
    for (const Candidate& change : changes) trials.push_back({change.name, "not_tried"});
    std::size_t comparisons_left = 2;  // this one, and the confirmation
    for (std::size_t later = stage + 1; later < stages().size(); ++later)
      comparisons_left += stages()[later](space_, result_.report).empty() ? 0 : 1;
    within_budget([&] { try_changes(changes, trials, comparisons_left); });
    result_.trials.insert(result_.trials.end(), trials.begin(), trials.end());
  }

  void try_changes(const std::vector<Candidate>& changes, std::vector<TuneTrial>& trials,
                   std::size_t comparisons_left) {
    std::vector<Settings> contenders{best_};
    std::vector<TuneTrial*> entered{nullptr};
    for (std::size_t i = 0; i < changes.size(); ++i) {
      // What suits one backend means nothing to another.
      const Settings settings =
          overlay(changes[i].settings.backend ? space_.pinned : best_, changes[i].settings);
      if (!passes(settings, trials[i])) continue;
      contenders.push_back(settings);
      entered.push_back(&trials[i]);
    }
    if (contenders.size() == 1) return;

    subject_.supervisor.doing = "timing " + join(names_of(changes));
    const std::vector<Samples> results = comparison(contenders, comparisons_left);
    std::size_t winner = 0;
    for (std::size_t i = 1; i < contenders.size(); ++i) {
      TuneTrial& trial = *entered[i];
      if (results[i].failure) {
        note_failure(trial, results[i].failure);
        continue;
      }
      Ratio& cost = trial.cost.emplace(cost_for(space_.aim, results, i, trial.detail));
      try {
        correct(best_, contenders[i], cost, trial.detail);
      } catch (const Error&) {
        note_failure(trial, std::current_exception());
        continue;
      }
      if (cost.verdict == Verdict::better && contenders[i].backend != best_.backend &&
          !is_worth_another_backend(space_.aim, cost, results.front())) {
        trial.outcome = "no_difference";
        trial.detail = "the gain is too small to be worth another backend";
        continue;
      }
      trial.outcome = cost.verdict == Verdict::better ? "beaten" : to_string(cost.verdict);
      if (cost.verdict == Verdict::better &&
          (winner == 0 || cost.median < entered[winner]->cost->median))
        winner = i;
    }
    if (winner == 0) return;
    for (TuneTrial& earlier : result_.trials) {
      if (earlier.outcome == "kept" && contenders[winner].backend != best_.backend)
        earlier.outcome = "beaten";
    }
    entered[winner]->outcome = "kept";
    const Settings& change = changes[entered[winner] - trials.data()].settings;
    found_ = change.backend ? change : overlay(found_, change);
    best_ = contenders[winner];
    result_.report = entered[winner]->report.value();
    warn_of_recompiling(entered[winner]->name, results[winner]);
  }

  // Only another device or backend treats a new size differently.
  void correct(const Settings& before, const Settings& after, Ratio& cost,
               std::optional<std::string>& detail) {
    if (before.device != after.device || before.backend != after.backend)
      replay_.correct(isolated(before), isolated(after), aim_, subject_.supervisor, cost, detail);
  }

  void warn_of_recompiling(const std::string& name, const Samples& samples) {
    for (std::size_t i = 1; i < samples.cases.size(); ++i) {
      const double first = samples.cases[i].first_run.front().front();
      if (first < 0.1 || first < 10 * median_of(samples.cases[i].latency).value()) continue;
      return warn("slow_on_new_shapes",
                  strf("with {}, the first run on a new shape took {}; pad inputs to a few sizes",
                       name, duration_text(first)));
    }
  }

  // The best of several noisy figures flatters, so the whole gain is measured once more.
  void confirm() {
    const auto is_kept = [](const TuneTrial& trial) { return trial.outcome == "kept"; };
    within_budget([&] {
      if (std::ranges::none_of(result_.trials, is_kept)) return;
      subject_.supervisor.doing = "confirming";
      const std::vector<Samples> results = comparison({first_, best_}, 2);
      std::optional<std::string> ignored;
      result_.cost = results[1].failure ? Ratio() : cost_for(space_.aim, results, 1, ignored);
      correct(first_, best_, *result_.cost, ignored);
    });
    if (!result_.cost || result_.cost->verdict == Verdict::better) return;
    for (TuneTrial& trial : result_.trials) {
      if (!is_kept(trial)) continue;
      trial.outcome = "no_difference";
      trial.detail = "the gain vanished when measured again";
    }
    best_ = first_;
    found_ = first_found_;
    result_.report = first_report_;
    result_.cost.reset();
  }

  void store() {
    result_.profile = {space_.aim, best_};
    subject_.expect_unchanged();
    const bool replaces = has_finished();
    if (subject_.settings.cache == "off") return;
    // It may only have been compiling, so do not store the CPU as the best choice.
    if (result_.trials.front().outcome == "timed_out" && is_out_of_time_)
      return warn("profile_not_stored",
                  strf("the device that auto chose did not finish; raise {} and {}",
                       spelled("time_limit"), spelled("budget")));
    subject_.supervisor.doing = "storing the profile";
    try {
      const Json stored = ChildSession(subject_.supervisor)
                              .ask({{{"do", "store"},
                                     {"model", utf8(subject_.model)},
                                     {"replaces", replaces},
                                     {"aim", space_.aim},
                                     {"profile", found_.to_json()},
                                     {"measured_on", result_.report.accelerator_registered()},
                                     {"settings", encode_settings(subject_.settings)}}})
                              .body;
      result_.profile.file = to_path(stored.at("file").get<std::string>());
      if (result_.profile.file.empty()) withhold(/*spares_earlier=*/true);
    } catch (const Error& error) {  // the result is still worth showing and exporting
      warn("profile_not_stored", strf("{}: {}", error.message(), words_of(error)));
    }
    if (result_.profile.file.empty() || subject_.file->is_unchanged()) return;
    // The child may have stored it for the new model.
    cache::Store(subject_.settings).discard(result_.profile.file.parent_path().parent_path());
    throw model::ModelChanged(subject_.file->label());
  }

  SearchSpace space_;
  Reference reference_;
  Settings first_;
  Report first_report_;
  Settings best_;
  /// What the search has added to the given settings, at its start and now. Only that is stored.
  Settings first_found_;
  Settings found_;
  double seconds_per_check_ = 0;
};

}  // namespace

TuneResult tune_settings(const fs::path& model, const TuneOptions& options,
                         const std::string& aim) {
  return SettingsSearch(model, options, aim).tune();
}

}  // namespace whereon::tools
