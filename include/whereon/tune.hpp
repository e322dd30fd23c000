#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <whereon/bench.hpp>
#include <whereon/session.hpp>
#include <whereon/verify.hpp>

namespace whereon {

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
};

struct TuneTrial {
  /// The change, as in "intra_threads=1".
  std::string name{};
  /// "start", "kept", "beaten" by a better one, "no_difference", "worse" or "not_tried"; or why it
  /// was dropped: "unavailable", "failed", "crashed", "timed_out" or "wrong_numbers".
  std::string outcome{};
  std::optional<std::string> detail{};
  /// The trial's cost for the aim, divided by the cost of the best settings so far.
  std::optional<Ratio> cost{};
  std::optional<Report> report{};
};

struct WHEREON_API TuneResult {
  std::vector<Case> cases{};
  std::vector<TuneTrial> trials{};
  /// The given settings with the changes that were kept. Only the changes are stored in the file,
  /// which is empty if the cache is off.
  Profile profile{};
  /// The profile's cost divided by that of the given settings, remeasured; empty if no change was
  /// kept or no time was left.
  std::optional<Ratio> cost{};
  /// The report of a session with the profile's settings.
  Report report{};
  double seconds = 0;
  std::vector<Diagnostic> diagnostics{};

  std::string to_json() const;
};

/// Tries providers, precision, threads and optimisation, keeps what is correct and beats the noise,
/// and stores that as the model's profile.
WHEREON_API TuneResult tune(const std::filesystem::path& model, const TuneOptions& options = {});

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
