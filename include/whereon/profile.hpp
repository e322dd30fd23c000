#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <whereon/bench.hpp>
#include <whereon/timeline.hpp>

namespace whereon {

/// Each of `compare` is profiled too, in a process of its own.
using TimeProfileOptions = BenchOptions;

/// The time of one node, or of all the nodes that have an operator or a provider in common. What
/// they do not have in common is empty.
struct TimeShare {
  std::string name{};
  std::string op{};
  std::string provider{};
  /// In an average run. The nodes inside an If, Loop or Scan count for themselves, not for it.
  double seconds = 0;
  /// Of the time of all nodes.
  double share = 0;
  /// How often such a node ran in an average run.
  double calls = 0;
};

/// Where one configuration spends its time. Each list has the slowest first.
struct TimeBreakdown {
  std::string name{};
  Timeline timeline{};
  /// Of an average run, with the profiler's own time.
  double seconds = 0;
  std::vector<TimeShare> providers{};
  std::vector<TimeShare> ops{};
  std::vector<TimeShare> nodes{};
  /// Those of `ops` that copy between the CPU's memory and a device's.
  std::vector<TimeShare> copies{};
  std::vector<Diagnostic> diagnostics{};
};

struct WHEREON_API TimeProfile {
  std::filesystem::path model{};
  std::vector<Case> cases{};
  /// The baseline, and then those that it is compared with.
  std::vector<TimeBreakdown> rows{};

  std::string to_json() const;
  /// A self-contained HTML page.
  std::string to_html() const;
  /// In the Trace Event format, which Perfetto opens.
  std::string to_trace() const;
};

/// Times the model's nodes with the runtime's own profiler, after warming up.
WHEREON_API TimeProfile profile_time(const std::filesystem::path& model,
                                     const TimeProfileOptions& options = {});

}  // namespace whereon
