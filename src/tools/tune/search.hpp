#pragma once

#include <span>

#include <whereon/tune.hpp>

#include "tools/derive/recipes.hpp"
#include "tools/tune/forms.hpp"
#include "tools/tune/replay.hpp"
#include "tools/verify/exam.hpp"
#include "tuned/store.hpp"

namespace whereon::tools {

/// One way to run the model.
struct Entrant {
  std::string name{};
  /// What it adds to the user's settings.
  Settings change{};
  /// Another file in the model's place.
  std::optional<Variant> model{};
  std::vector<LeftLayer> left{};
};

/// Each entrant is examined for its numbers and then raced, and one that wins is built upon.
/// Without bounds it must give the same numbers, and races the best so far. With bounds it must
/// meet them, and races the model as named.
class Search {
 public:
  Search(const fs::path& model, const TuneOptions& options, std::string aim);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() = default;

  TuneResult run() &&;

 private:
  // The course of the search, in search.cpp.
  void survey();
  void start();
  void try_stage(Stage stage, std::size_t races_left);
  void confirm();
  /// Ends `work` when the budget is spent, and then does no more.
  void within_budget(const std::function<void()>& work);
  void warn(const char* code, std::string message);

  // The trials, in trials.cpp.
  /// Avoids the user's cache and records, but still compiles each engine only once.
  Settings isolated(const Settings& change) const;
  Contender contender_for(const Entrant& entrant) const;
  /// Returns why its numbers are wrong. Throws if it cannot run.
  std::optional<Error> examine(const Entrant& entrant, TuneTrial& trial);
  /// Whether it goes on to the race. If not, the trial says why.
  bool qualifies(const Entrant& entrant, TuneTrial& trial);
  std::vector<Samples> race(std::vector<Contender> contenders, bool is_final,
                            std::size_t races_left);
  Ratio cost_in(const std::vector<Samples>& results, std::size_t index, bool is_final,
                std::optional<std::string>& detail) const;
  void correct(const Entrant& rival, const Entrant& entrant, Ratio& cost,
               std::optional<std::string>& detail);
  /// `trials` has one for each entrant, which stays "not_tried" if the budget ends it.
  void attempt(std::span<const Entrant> entrants, std::span<TuneTrial> trials,
               std::size_t races_left);
  const TuneTrial& attempt(const Entrant& entrant);
  /// What the cost of a winner must stay below.
  double cost_to_beat() const;
  void warn_of_recompiling(const std::string& name, const Samples& samples);

  // The lossy entrants, in form_trials.cpp.
  void try_forms();
  bool try_as_named(const Place& place);
  void try_files(const Place& place);
  void with_recipes(const std::string& name, const std::function<void(Recipes&)>& work);
  void try_int8(Recipes& recipes, const Place& place);

  // The result, in storing.cpp.
  /// Notes that the search is incomplete. The first reason is the one that is told.
  void leave_unfinished(ErrorCode code, std::string why, std::vector<std::string> hints);
  /// After the trials: whether each had its chance, above all those that won before.
  bool has_finished(const std::vector<Tuned>& earlier);
  /// Fails a search that did not finish and so has stored nothing.
  void withhold(bool spares_earlier);
  cache::Key key() const;
  tuned::Record record() const;
  void store();

  const TuneOptions& options_;
  const Stopwatch watch_;
  ModelUnderTest subject_;
  SearchSpace space_;
  Replay replay_;
  std::optional<cache::Scratch> scratch_;
  /// With a few of the cases.
  std::optional<ModelUnderTest> timed_;
  /// Set with bounds. Without them the numbers must be those of the reference.
  std::optional<Exam> exam_;
  Reference reference_;
  /// Of the runtime that a session asks for.
  Report offered_;

  Entrant first_;
  Entrant best_;
  TuneResult result_;
  std::optional<Recipes> recipes_;
  bool recipes_fail_ = false;
  double seconds_per_check_ = 0;
  bool may_stop_ = false;
  bool is_out_of_time_ = false;
};

std::string words_of(const Error& error);

}  // namespace whereon::tools
