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
};

struct TuneTrial {
  /// The change, as in "intra_threads=1".
  std::string name{};
  /// "start", "kept", "beaten" by a better one, "no_difference", "worse" or "not_tried"; or why it
  /// was dropped: "unavailable", "failed", "crashed", "timed_out", "wrong_numbers" or "inaccurate".
  std::string outcome{};
  std::optional<std::string> detail{};
  /// The trial's cost for the aim, divided by the cost of the best settings so far; with
  /// bounds, by that of the model as named.
  std::optional<Ratio> cost{};
  std::optional<Report> report{};
  /// With bounds: what was measured, and its error as a multiple of what the tightest bound allows.
  /// That includes a margin for other inputs.
  std::vector<Accuracy> accuracy{};
  std::optional<double> error_ratio{};
  std::vector<LeftLayer> left{};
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

/// Tunes each model on its recorded inputs, with a budget of its own. Throws if none can be tuned.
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
