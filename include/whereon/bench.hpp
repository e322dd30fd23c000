#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/error.hpp>
#include <whereon/report.hpp>
#include <whereon/settings.hpp>
#include <whereon/workload.hpp>

namespace whereon {

struct Candidate {
  std::string name{};
  /// These override the baseline's settings.
  Settings settings{};
  /// Another model with the same inputs, in place of the baseline's.
  std::optional<std::filesystem::path> model{};
};

struct BenchOptions {
  /// The baseline's settings.
  Settings settings{};
  std::vector<Candidate> compare{};
  Workload workload{};
  /// About how long each row is timed.
  double seconds = 2;
  Supervision supervision{};
};

enum class Verdict { no_difference, better, worse };

WHEREON_API std::string_view to_string(Verdict verdict);

/// A figure divided by the baseline's of the same round.
struct Ratio {
  double median = 1;
  /// The quartiles over the rounds.
  double low = 1;
  double high = 1;
  /// The fraction by which the baseline differs from itself, as the A/A control measures it.
  double noise = 0;
  Verdict verdict = Verdict::no_difference;
};

/// One candidate on one case. Times are in seconds. A figure is empty where it was not measured,
/// and a percentile where there were too few runs for it.
struct BenchRow {
  std::string name{};
  std::size_t case_index = 0;
  /// The baseline again, in other processes.
  bool is_control = false;
  std::optional<Error> error{};
  std::optional<Report> report{};

  /// Measured per process, so the same for each case.
  std::optional<double> load{};
  std::optional<double> peak_bytes{};
  std::optional<double> retained_bytes{};

  std::optional<double> first_run{};
  std::size_t runs = 0;
  std::optional<double> p50{};
  std::optional<double> p90{};
  std::optional<double> p99{};
  /// Runs per second, summed over all workers.
  std::optional<double> throughput{};
  /// CPU time per run, including the time that threads spin after the last run.
  std::optional<double> cpu{};
  /// The 0th to the 100th percentile of the runs' times.
  std::vector<double> distribution{};

  /// Empty for the baseline.
  std::optional<Ratio> p50_ratio{};
  std::optional<Ratio> throughput_ratio{};
  std::optional<Ratio> load_ratio{};
  std::optional<Ratio> peak_ratio{};
  std::optional<Ratio> retained_ratio{};
  /// How its outputs differ from the baseline's by more than `verify` allows; empty if they do not.
  std::optional<std::string> outputs_differ{};
};

struct WHEREON_API Benchmark {
  std::filesystem::path model{};
  std::vector<Case> cases{};
  /// Case by case: the baseline, the candidates, the control.
  std::vector<BenchRow> rows{};

  std::string to_json() const;
  /// A self-contained HTML page with plots.
  std::string to_html() const;
};

/// Times the candidates in turn, in separate processes. A candidate that fails is a row
/// with an error; if the baseline fails, its error is thrown.
WHEREON_API Benchmark bench(const std::filesystem::path& model, const BenchOptions& options = {});

}  // namespace whereon
