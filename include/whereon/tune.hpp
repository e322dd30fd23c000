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
  /// What these set is not varied.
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
  /// Its cost for the aim, over that of the best settings until then.
  std::optional<Ratio> cost{};
  std::optional<Report> report{};
};

struct WHEREON_API TuneResult {
  std::vector<Case> cases{};
  std::vector<TuneTrial> trials{};
  /// Its file is empty if the cache is off.
  Profile profile{};
  /// The profile's cost over that of the settings as given, measured anew; empty if no change was
  /// kept or no time was left.
  std::optional<Ratio> cost{};
  /// Of a session with the profile's settings.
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

/// Stores what a session with these settings would, and returns the report of one that is opened
/// afterwards. Throws an `output` error if the cache cannot take it.
WHEREON_API Report warm_cache(const std::filesystem::path& model, const WarmOptions& options = {});

}  // namespace whereon
