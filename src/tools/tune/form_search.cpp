// Looks for the cheapest form of a model that meets the user's bounds.
#include <cmath>

#include "core/caller.hpp"
#include "core/text.hpp"
#include "model/numerics.hpp"
#include "registry/backends.hpp"
#include "tools/derive/recipes.hpp"
#include "tools/destinations.hpp"
#include "tools/tune/cost.hpp"
#include "tools/tune/forms.hpp"
#include "tools/tune/search.hpp"
#include "tools/verify/exam.hpp"
#include "tuned/form.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kTimedCases = 2;
// Shares of the budget.
constexpr double kForEachRace = 0.0125;
constexpr double kForRanking = 0.15;
constexpr double kForLosers = 0.25;
// A cost below this is no noise, even in a few rounds.
constexpr double kBeyondDoubt = 0.75;

struct Entrant {
  std::string name;
  /// What it adds to the user's settings.
  Settings change;
  std::optional<fs::path> model{};
  bool is_sibling = false;
  std::vector<LeftLayer> left{};
};

// Two processes at a time, the original and one form, so that the memory stays bounded.
class FormSearch : Search {
 public:
  FormSearch(const fs::path& model, const TuneOptions& options, const std::string& aim)
      : Search(model, options, aim), exam_(checked(subject_), options.accept), timed_(subject_) {
    timed_.thin_out(kTimedCases);
    result_.accept = texts_of(exam_.bounds);
    result_.diagnostics = exam_.caveats;
  }

  TuneResult tune() && {
    start();
    const SearchSpace space{aim_, pinned_, host_, offers()};
    std::vector<Place> places = places_in(space);
    within_budget([&] {
      // bf16 needs no deriving, so even a small budget gets that far.
      const auto is_bf16 = [](const Place& place) { return place.settings.precision.has_value(); };
      std::erase_if(places,
                    [&](const Place& place) { return is_bf16(place) && !try_as_named(place); });
      for (const Place& place : places) {
        if (is_bf16(place) || try_as_named(place)) try_files(place);
      }
      try_threads(space);
    });
    confirm();
    store();
    return finish();
  }

 private:
  ModelUnderTest& checked(ModelUnderTest& subject) const {
    if (options_.export_dir) {
      Destinations destinations(subject.model, overlay(options_.settings, {.precision = "auto"}));
      destinations.spare(options_.workload);
      destinations.check_folder(tuned::folder_in(*options_.export_dir, subject.file->digest()));
    }
    if (!pinned_.precision) return subject;
    throw Error(
        ErrorCode::config,
        strf("with bounds, tune chooses the precision, so it cannot be {}", *pinned_.precision), {},
        {strf("leave out {}, or {}", spelled("precision"), spelled("accept"))});
  }

  void start() {
    subject_.supervisor.doing = "checking the model as named";
    ChildSession child = subject_.start(isolated(pinned_));
    child.outputs_of(0);
    result_.report = child.report();
    child.close();
    result_.trials.push_back({.name = "as named", .outcome = "start", .report = result_.report});
  }

  Contender contender_for(const Entrant& entrant) const {
    Settings settings = isolated(overlay(pinned_, entrant.change));
    settings.fp16_model.reset();
    return {settings, entrant.model.value_or(subject_.info.path.value())};
  }

  double best_cost() const { return best_ ? result_.trials[best_index_].cost.value().median : 1; }

  Ratio race(const Entrant& entrant, bool is_thorough, std::optional<std::string>& detail) {
    const bool is_memory = aim_ == "memory";  // of which a process gives only one figure
    timed_.supervisor = subject_.supervisor;
    timed_.supervisor.doing = "timing " + entrant.name;
    const auto results =
        measure({.contenders = {isolated(pinned_), contender_for(entrant)},
                 .repeats = is_memory     ? 3
                            : is_thorough ? 2
                                          : 1,
                 .seconds = std::min(options_.budget * kForEachRace, timing_limit()),
                 .least_rounds = is_memory ? 1 : 3,
                 .has_control = is_thorough},
                timed_);
    if (results[1].failure) std::rethrow_exception(results[1].failure);
    Ratio cost = cost_for(aim_, results, 1, detail);
    if (!is_memory && !detail && cost.high < kBeyondDoubt) cost.verdict = Verdict::better;
    // Without a control, only the rounds' own spread tells of the noise.
    if (!is_thorough) cost.noise = std::max(cost.noise, (cost.high - cost.low) / cost.median);
    return cost;
  }

  void correct(const Entrant& entrant, Ratio& cost, std::optional<std::string>& detail) {
    replay_.correct(isolated(pinned_), contender_for(entrant), aim_, timed_.supervisor, cost,
                    detail);
  }

  // A small model shows its speed in far less than its share of the budget.
  double timing_limit() const { return 1 + (static_cast<double>(subject_.info.size_bytes) / 50e6); }

  // Runs `work` as a trial, which stays "not_tried" if the budget ends it.
  template <class Work>
  const TuneTrial& as_trial(const std::string& name, const Work& work) {
    TuneTrial& trial = result_.trials.emplace_back(TuneTrial{name, "not_tried"});
    try {
      work(trial);
    } catch (const Error& error) {
      note_failure(trial, std::current_exception());
      if (error.code() == ErrorCode::unavailable && mentions(join(error.hints()), "pip install"))
        trial.detail = strf("{}; {}", *trial.detail, error.hints().front());
    }
    return trial;
  }

  const TuneTrial& attempt(const Entrant& entrant) {
    return as_trial(entrant.name, [&](TuneTrial& trial) {
      subject_.supervisor.doing = "checking " + entrant.name;
      const auto [accuracy, judgement, report, caveats] = exam_.take(contender_for(entrant));
      trial.report = report;
      if (report.providers.front().device.software == true && !pinned_.device)
        throw Error(ErrorCode::unavailable, "it is a software device");
      if (entrant.model && report.accelerator_registered() == "cpu" &&
          model::can_saturate(model::ModelFile(*entrant.model), host_))
        throw Error(ErrorCode::unavailable, "its sums can saturate on this CPU, which has no VNNI");
      trial.accuracy = accuracy;
      trial.error_ratio = std::min(judgement.error_ratio, 1e9);
      trial.left = entrant.left;
      Ratio cost = race(entrant, /*is_thorough=*/false, trial.detail);
      const auto wins = [&, is_accurate = judgement.missed.empty()] {
        return is_accurate && cost.verdict == Verdict::better &&
               cost.median < kWorthTheChange * best_cost();
      };
      // The figures of those that cannot win are corrected too, while there is time to spare.
      if (wins() || watch_.seconds() < options_.budget * kForLosers)
        correct(entrant, cost, trial.detail);
      trial.cost = cost;
      trial.outcome = cost.verdict == Verdict::better ? "beaten" : to_string(cost.verdict);
      if (!judgement.missed.empty()) {
        trial.outcome = "inaccurate";
        trial.detail = judgement.missed.front();
      } else if (wins()) {
        best_ = entrant;
        best_index_ = result_.trials.size() - 1;
      }
    });
  }

  static std::string named_for(const std::string& form, const Place& place) {
    if (place.name.empty()) return form;
    return strf("{} {} {}", form, place.settings.precision ? "with" : "on", place.name);
  }

  // False if nothing can run there, or even the model as named is too inaccurate.
  bool try_as_named(const Place& place) {
    const bool is_start = !place.settings.backend &&
                          (!place.settings.device ||
                           place.settings.device == result_.report.accelerator_registered());
    if (is_start) return true;
    const std::string name =
        place.settings.precision
            ? place.name
            : "fp32 on " + place.settings.backend.value_or(*place.settings.device);
    const TuneTrial& trial = attempt({name, place.settings});
    return trial.cost && trial.outcome != "inaccurate";
  }

  void try_files(const Place& place) {
    // Most CPUs have no fp16 arithmetic, and widen such a model as they go.
    const bool suits_fp16 = !place.is_cpu || (host_.arch == "aarch64" && place.name.empty());
    with_recipes(named_for("int8", place), [&](Recipes& recipes) { try_int8(recipes, place); });
    if (suits_fp16) {
      with_recipes(named_for("fp16", place), [&](Recipes& recipes) {
        const Derived& half = recipes.whole("fp16");
        attempt({named_for("fp16", place), place.settings, half.file, false, half.left});
      });
    }
    if (place.settings.precision) return;
    for (const ModelInfo& sibling : siblings_of(subject_.info)) {
      if (suits_fp16 || sibling.precision() != "fp16")
        attempt(
            {named_for(utf8(sibling.path->filename()), place), place.settings, sibling.path, true});
    }
  }

  // Why the recipes fail is told once.
  void with_recipes(const std::string& name, const std::function<void(Recipes&)>& work) {
    if (recipes_fail_) return;
    try {
      if (!recipes_) recipes_.emplace(subject_, exam_.calibration, "model.onnx");
      work(*recipes_);
    } catch (const model::ModelChanged&) {
      throw;
    } catch (const Error& error) {
      // What is not the model's own doing, such as a full disk, may go better another time.
      if (error.code() != ErrorCode::model || error.message().starts_with("cannot")) {
        std::vector<std::string> parts{error.message()};
        append(parts, error.causes());
        leave_unfinished(error.code(), join(parts, ": "), error.hints());
      }
      recipes_fail_ = !recipes_ || error.code() == ErrorCode::unavailable || name == "int8";
      if (error.code() == ErrorCode::unavailable)
        warn("derive_unavailable", strf("{}: {}", error.message(), error.hints().front()));
      result_.trials.push_back({name, "unavailable",
                                join(std::array{error.message(), join(error.causes(), "; ")},
                                     error.causes().empty() ? "" : ": ")});
    }
  }

  void try_int8(Recipes& recipes, const Place& place) {
    const std::size_t layers = recipes.whole("int8").converted;
    recipes.search(options_.budget * kForRanking, [&](const Derived& derived) {
      const std::string form = derived.converted == layers
                                   ? "int8"
                                   : strf("int8 in {} of {} layers", derived.converted, layers);
      const TuneTrial& trial =
          attempt({named_for(form, place), place.settings, derived.file, false, derived.left});
      // With more layers in fp32 it would only be slower still.
      const bool is_hopeless = !trial.cost || (trial.outcome == "inaccurate" &&
                                               trial.cost->median > kWorthTheChange * best_cost());
      return is_hopeless ? std::nullopt : trial.error_ratio;
    });
  }

  void try_threads(const SearchSpace& space) {
    if (!best_) return;
    const Entrant winner = *best_;
    for (const Candidate& change :
         thread_counts(space, result_.trials[best_index_].report.value())) {
      Entrant entrant = winner;
      entrant.name += ", " + change.name;
      entrant.change = overlay(winner.change, change.settings);
      attempt(entrant);
    }
  }

  // The best of several noisy figures flatters, so a small gain must show twice.
  void confirm() {
    if (!best_) return;
    TuneTrial& trial = result_.trials[best_index_];
    if (best_cost() > kBeyondDoubt) {
      Ratio again = race(*best_, /*is_thorough=*/true, trial.detail);
      correct(*best_, again, trial.detail);
      if (again.verdict != Verdict::better) {
        trial.outcome = "no_difference";
        trial.detail = "the gain did not show a second time";
        return best_.reset();
      }
      trial.cost = again;
    }
    trial.outcome = "kept";
    result_.cost = trial.cost;
    result_.report = trial.report.value();
  }

  std::optional<tuned::Form> earlier_in(const Settings& place) const try {
    return tuned::find(subject_.file.value(), place, host_);
  } catch (const Error&) {
    return std::nullopt;  // a damaged one is worth nothing
  }

  // The names of the forms that storing would replace.
  std::vector<std::string> earlier_forms(const Settings& use) const {
    std::vector<std::string> names;
    if (const auto form = earlier_in(use)) names.push_back(form->measured.form);
    if (const auto form =
            options_.export_dir ? earlier_in({.tuned_dir = options_.export_dir}) : std::nullopt)
      names.push_back(form->measured.form);
    return names;
  }

  // It may well be the best still, as when only its backend is missing today.
  void expect_tried_again(const std::string& earlier) {
    for (const TuneTrial& trial : result_.trials) {
      if (!earlier.starts_with(trial.name) ||
          !contains(Names{"unavailable", "failed", "crashed"}, trial.outcome))
        continue;
      leave_unfinished(
          ErrorCode::unavailable,
          strf("{} won before, but could not be tried: {}", trial.name, trial.detail.value_or("")),
          {"mend that, and tune again"});
    }
  }

  tuned::Form form_found() const {
    tuned::Form form{
        .measured = {"as named", subject_.file.value().digest(), result_.accept,
                     subject_.cases.size()},
        .profile = {.aim = aim_, .measured_on = result_.report.accelerator_registered()},
        .cpus = tuned::cpus_text(pinned_, host_)};
    if (best_) {
      form.measured.form = best_->name;
      form.measured.accuracy = result_.trials[best_index_].accuracy;
      form.profile.settings = overlay({.backend = result_.report.backend}, best_->change);
      form.is_sibling = best_->is_sibling;
    }
    if (best_ && best_->model &&
        form.model.emplace(*best_->model).digest() != result_.report.model.value().digest)
      throw model::ModelChanged(form.model->label());
    return form;
  }

  // A finished search stores even that nothing won, since an earlier result may be for looser
  // bounds.
  void store() {
    Settings use = overlay(pinned_, {.precision = "tuned"});
    use.tuned_dir.reset();
    result_.profile = {aim_, use};
    subject_.supervisor.doing = "storing the result";
    subject_.expect_unchanged();
    const std::vector<std::string> earlier = earlier_forms(use);
    for (const std::string& name : earlier) expect_tried_again(name);
    if (!has_finished() && (!best_ || !earlier.empty())) return withhold(!earlier.empty());

    const tuned::Form form = form_found();
    if (options_.export_dir) tuned::export_to(*options_.export_dir, form);
    try {
      if (use.cache != "off") result_.profile.file = tuned::store(form, *subject_.file, use, host_);
    } catch (const model::ModelChanged&) {
      throw;
    } catch (const Error& error) {  // the result is still worth showing
      warn("profile_not_stored", strf("{}: {}", error.message(), words_of(error)));
      if (!options_.export_dir) {
        leave_unfinished(error.code(), strf("{}: {}", error.message(), words_of(error)),
                         error.hints());
        withhold(!earlier.empty());
      }
    }
    if (result_.profile.file.empty()) use.tuned_dir = options_.export_dir;
    expect_nothing(use);
    if (best_ && (use.tuned_dir || !result_.profile.file.empty()))
      result_.report = subject_.start(use).report();
  }

  const Host host_ = Host::current();
  const Exam exam_;
  /// With a few of the cases.
  ModelUnderTest timed_;
  std::optional<Recipes> recipes_;
  bool recipes_fail_ = false;
  std::optional<Entrant> best_;
  std::size_t best_index_ = 0;
};

}  // namespace

TuneResult tune_form(const fs::path& model, const TuneOptions& options, const std::string& aim) {
  return FormSearch(model, options, aim).tune();
}

}  // namespace whereon::tools
