#pragma once

#include <span>

#include <whereon/tune.hpp>

#include "tools/bench/comparison.hpp"
#include "tools/derive/recipes.hpp"
#include "tools/tune/forms.hpp"
#include "tools/tune/lane.hpp"
#include "tools/verify/exam.hpp"
#include "tuned/store.hpp"

namespace whereon::tools {

inline constexpr std::size_t kCasesInAHeat = 4;

/// One way to run the model.
struct Entrant {
  std::string name{};
  /// What it adds to the user's settings.
  Settings change{};
  /// Another file in the model's place.
  std::optional<Variant> model{};
  std::vector<LeftLayer> left{};
  /// Of a lossy form: the place of its trial among all, and how fast it was.
  std::size_t trial = 0;
  Pace pace{};
};

enum class Pick { as_named, best, second_choice };

/// An entrant that wins is built upon. A change of settings must give the same numbers, and races
/// the best so far. A lossy form must meet the bounds: each has a short heat, and those that gain
/// there are the finalists.
class Search {
 public:
  Search(const fs::path& model, TuneOptions options, std::string aim);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() = default;

  /// Finds the best entrant. `share` is the model's part in its application's time.
  void explore(std::optional<double> share = {});
  /// Stores it.
  TuneResult finish() &&;

  // Between those two, for a judge of the user's own. Where there is no second choice, the best
  // stands in for it.
  std::string digest() const { return subject_.file.value().digest(); }
  bool has_form() const { return !best_.name.empty(); }
  std::string name_of(Pick pick) const { return result_.trials[entrant_for(pick).trial].name; }
  void store_in(const fs::path& tuned_dir, Pick pick) const;
  /// The next finalist takes the place of the best, unless they all go.
  void reject(Pick pick, const std::string& why, bool with_the_rest = false);
  /// Notes that the search is incomplete. The first reason is the one that is told.
  void leave_unfinished(ErrorCode code, std::string why, std::vector<std::string> hints);

 private:
  // The course of the search, in search.cpp.
  void survey();
  void start();
  void try_settings();
  void confirm();
  /// Ends `work` when the budget is spent, and then does no more.
  void within_budget(const std::function<void()>& work);
  const Report& best_report() const { return result_.trials[best_.trial].report.value(); }
  void warn(const char* code, std::string message);

  // The races, and the trials of settings, in trials.cpp.
  /// Avoids the user's cache and records, but still compiles each engine only once.
  Settings isolated(const Settings& change) const;
  Contender contender_for(const Entrant& entrant) const;
  void expect_real_device(const Report& report) const;
  /// Returns why its numbers are wrong. Throws if it cannot run.
  std::optional<Error> examine(const Entrant& entrant, TuneTrial& trial);
  /// Whether it goes on to the race. If not, the trial says why.
  bool qualifies(const Entrant& entrant, TuneTrial& trial);
  std::vector<Samples> race(std::vector<Contender> contenders, bool is_final,
                            std::size_t races_left);
  /// Makes the `pace` that a race gave `entrant` no better than it is as the sizes change.
  void allow_for_new_sizes(const Entrant& rival, const Entrant& entrant, Pace& pace) const;
  Pace pace_in(const std::vector<Samples>& results, std::size_t index, const Entrant& rival,
               const Entrant& entrant);
  Pace race_the_first(const Entrant& entrant, bool is_final);
  /// `trials` has one for each entrant, which stays "not_tried" if the budget ends it.
  void attempt(std::span<const Entrant> entrants, std::span<TuneTrial> trials,
               std::size_t races_left);
  void warn_of_recompiling(const std::string& name, const Samples& samples);

  // Which lossy forms are tried, in form_trials.cpp.
  void try_forms();
  bool try_as_named(Place& place, const std::vector<Place>& working);
  void try_files(Place& place);
  void with_recipes(const std::string& name, const std::function<void(Recipes&)>& work);
  void try_mixes(std::vector<Place> places);
  /// Returns the one with the most in int8 that meets the bounds, if any does.
  const Derived* search_mixes(Recipes& recipes, const Place& place);
  void refine(Stage stage);

  // Their heats, in heats.cpp.
  bool is_timed_in_lanes() const;
  Lane open_lane(const Entrant& entrant, std::size_t cases, Judge* judge = nullptr) const;
  void lead_with(std::optional<Lane> lane);
  /// Before a form is derived.
  void make_room();
  Pace pace_of(const Entrant& entrant, Lane& lane);
  /// Whether the bounds hold on the first so many cases, which the judge has seen.
  bool mark(TuneTrial& trial, const Judge& judge, std::size_t cases) const;
  void run_heat(Entrant entrant, TuneTrial& trial);
  const TuneTrial& attempt(Entrant entrant);
  /// What the cost of a winner must stay below.
  double cost_to_beat() const;

  // The choice among them, in finals.cpp.
  bool meets_bounds(const Entrant& finalist);
  bool gains_again(Entrant& finalist);
  /// The first finalist that does both, and the next that needs less of a machine.
  void choose();
  void drop_second_choice();
  const Entrant& entrant_for(Pick pick) const;

  // The result, in storing.cpp.
  std::vector<Tuned> earlier_results(const Settings& use) const;
  /// After the trials: whether each had its chance, above all those that won before.
  bool has_finished(const std::vector<Tuned>& earlier);
  /// Fails a search that did not finish and so has stored nothing.
  void withhold(bool spares_earlier);
  cache::Key key() const;
  /// Where the result goes besides the user's own folder.
  Settings exported() const;
  tuned::Record record_of(const Entrant& entrant) const;
  void store();

  const TuneOptions options_;
  const Stopwatch watch_;
  ModelUnderTest subject_;
  SearchSpace space_;
  std::optional<double> new_sizes_;
  std::optional<cache::Scratch> scratch_;
  /// With a few of the cases.
  std::optional<ModelUnderTest> timed_;
  /// Set in a search for lossy forms. In any other, the numbers must be those of the reference.
  std::optional<Exam> exam_;
  Reference reference_;
  /// Of the runtime that a session asks for.
  Report offered_;

  Entrant first_;
  Entrant best_;
  std::optional<Entrant> second_;
  /// The best, and then the others from the fastest down.
  std::vector<Entrant> finalists_;
  /// The process of the best so far.
  std::optional<Lane> leader_;
  TuneResult result_;
  std::optional<Recipes> recipes_;
  bool recipes_fail_ = false;
  double seconds_per_check_ = 0;
  bool may_stop_ = false;
  bool is_out_of_time_ = false;
};

std::string words_of(const Error& error);
/// False if `work` fails, and the trial then says how. A model that has changed ends the search.
bool survives(TuneTrial& trial, const std::function<void()>& work);

}  // namespace whereon::tools
