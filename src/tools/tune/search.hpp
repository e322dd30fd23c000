#pragma once

#include <whereon/tune.hpp>

#include "cache/scratch.hpp"
#include "tools/tune/replay.hpp"

// What the search for settings and the search for a lossy form have in common.
namespace whereon::tools {

/// Says in the trial how it has failed. A model that has changed ends the search instead.
void note_failure(TuneTrial& trial, const std::exception_ptr& failure);
std::string words_of(const Error& error);

class Search {
 public:
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

 protected:
  Search(const fs::path& model, const TuneOptions& options, std::string aim);
  ~Search() = default;

  /// Avoids the user's cache and profile, but still compiles each engine only once.
  Settings isolated(Settings settings) const;
  void warn(const char* code, std::string message);
  /// The accelerators that the runtime lists.
  std::vector<std::string> offers() const;
  /// Ends `work` when the budget is spent, and then does no more.
  void within_budget(const std::function<void()>& work);
  /// Notes that the search is incomplete. The first reason is the one that is told.
  void leave_unfinished(ErrorCode code, std::string why, std::vector<std::string> hints);
  /// After the trials: whether each had its chance.
  bool has_finished();
  /// Fails a search that did not finish and so has stored nothing.
  void withhold(bool spares_earlier);
  /// Adds what is left to say, and hands the result over.
  TuneResult finish();

  const TuneOptions& options_;
  const std::string aim_;
  const Stopwatch watch_;
  ModelUnderTest subject_;
  /// What the user set, which is not varied.
  const Settings pinned_;
  Replay replay_;
  TuneResult result_;
  bool is_out_of_time_ = false;

 private:
  std::optional<cache::Scratch> scratch_;
  bool may_stop_ = false;
};

TuneResult tune_settings(const fs::path& model, const TuneOptions& options, const std::string& aim);
TuneResult tune_form(const fs::path& model, const TuneOptions& options, const std::string& aim);

}  // namespace whereon::tools
