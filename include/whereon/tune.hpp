#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <whereon/bench.hpp>
#include <whereon/derive.hpp>
#include <whereon/session.hpp>
#include <whereon/verify.hpp>

namespace whereon {

/// A budget in seconds that suits a base-size model with `accept`.
inline constexpr double kBudgetWithBounds = 240;

struct TuneOptions {
  /// Settings given here stay fixed.
  Settings settings{};
  Workload workload{};
  /// "latency", "throughput" or "memory".
  std::string aim = "latency";
  /// Seconds.
  double budget = 60;
  Tolerance tolerance{};
  Supervision supervision{};
  /// Bounds as for `verify`. With any, `tune` tries lossy forms of the model on the workload's real
  /// inputs, and stores the best for `precision=tuned`.
  std::vector<std::string> accept{};
  /// Also receives that form, for the setting `tuned_dir`.
  std::optional<std::filesystem::path> export_dir{};
  /// A shell command that judges the lossy forms, the fastest first. It runs with the form in force
  /// for every session that it opens, and accepts it by exiting with 0. Only on Linux.
  std::optional<std::string> accept_command{};

  bool is_lossy() const { return !accept.empty() || accept_command.has_value(); }
};

struct TuneTrial {
  /// The change, as in "intra_threads=1".
  std::string name{};
  /// "start", "kept", "second_choice", "beaten" by a better one, "no_difference", "worse" or
  /// "not_tried"; or why it was dropped: "unavailable", "failed", "crashed", "timed_out",
  /// "wrong_numbers", "inaccurate", or "rejected" by the accept command.
  std::string outcome{};
  std::optional<std::string> detail{};
  /// The trial's cost for the aim, divided by the cost of the best settings so far; with
  /// bounds, by that of the model as named.
  std::optional<Ratio> cost{};
  std::optional<Report> report{};
  /// With bounds: what was measured, and its error as a multiple of what the tightest bound allows.
  /// On all the cases, that includes a margin for other inputs.
  std::vector<Accuracy> accuracy{};
  std::optional<double> error_ratio{};
  std::vector<LeftLayer> left{};
  /// How many cases the accuracy is of. A form that cannot win is judged only on a few.
  std::optional<std::size_t> cases{};
};

struct WHEREON_API TuneResult {
  std::vector<Case> cases{};
  std::vector<TuneTrial> trials{};
  /// The given settings with the changes that were kept. Only the changes are stored in the file,
  /// which is empty if nothing was stored.
  Tuned profile{};
  /// The profile's cost divided by that of the given settings, remeasured; empty if no change was
  /// kept or no time was left.
  std::optional<Ratio> cost{};
  /// The report of a session with the profile's settings.
  Report report{};
  double seconds = 0;
  std::vector<Diagnostic> diagnostics{};
  std::filesystem::path model{};
  std::vector<std::string> accept{};
  /// Why the search did not finish, such as a budget that ran out. It then replaces no earlier
  /// result, and under bounds stores only a form that is better than the model as named.
  std::optional<Error> unfinished{};
  /// That error, if it kept the result from being stored.
  std::optional<Error> failure{};
  std::optional<std::string> accept_command{};
  /// An estimate of the model's part in the time of all of a recording's models.
  std::optional<double> share{};

  bool is_lossy() const { return !accept.empty() || accept_command.has_value(); }
  std::string to_json() const;
  /// A self-contained HTML page. With bounds, it plots speed against accuracy.
  std::string to_html() const;
};

/// What became of each model of a recording.
struct WHEREON_API TunedRecording {
  std::vector<TuneResult> models{};
  std::vector<std::pair<std::filesystem::path, Error>> skipped{};

  /// The first model's `failure`, or why a result could not be written.
  std::optional<Error> failure() const;
  std::string to_json() const;
  std::string to_html() const;
};

/// Tries providers, precision, batching, threads and optimisation, keeps what is correct and beats
/// the noise, and stores that.
WHEREON_API TuneResult tune(const std::filesystem::path& model, const TuneOptions& options = {});

/// Tunes each model on its recorded inputs. In a search for faster lossy forms, the models' budgets
/// are pooled and shared out by the time that each takes. Throws if none can be tuned.
WHEREON_API TunedRecording tune_recording(const std::filesystem::path& recording,
                                          const TuneOptions& options = {});

struct WarmOptions {
  Settings settings{};
  /// Run once, for providers that compile only when they see a shape.
  std::optional<Workload> workload{};
  Supervision supervision{.time_limit = 3600};
};

/// Fills the cache for these settings, and returns the report of a session opened afterwards.
/// Throws an `output` error if the entry cannot be stored.
WHEREON_API Report warm_cache(const std::filesystem::path& model, const WarmOptions& options = {});

}  // namespace whereon
