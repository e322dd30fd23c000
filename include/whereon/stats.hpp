#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <whereon/export.hpp>

namespace whereon {

/// What a session has done in this process. A forked child starts from zero.
struct WHEREON_API Stats {
  /// The runs that have ended, whether they succeeded or not.
  std::uint64_t runs = 0;
  /// Those that failed, by the name of their error's code, or "cancelled". No count is zero.
  std::map<std::string, std::uint64_t> errors{};
  /// How often the session went to another provider or backend after it was opened.
  std::uint64_t moves = 0;
  std::uint64_t in_flight = 0;

  /// Of the runs that succeeded.
  struct Latency {
    /// In seconds.
    std::vector<double> bounds{};
    /// The runs over the previous bound and up to this one. One more, for those over the last.
    std::vector<std::uint64_t> counts{};
    /// All of them together.
    double seconds = 0;
  } latency{};

  /// The positions of the runs' masks. Empty for a model without one.
  struct Tokens {
    std::uint64_t real = 0;
    std::uint64_t padding = 0;
  };
  std::optional<Tokens> tokens{};
  /// The calls into which the runs were split or merged; otherwise one for each run.
  std::uint64_t portions = 0;
  /// The runs that shared a call with another.
  std::uint64_t merged = 0;

  std::string to_json() const;
};

}  // namespace whereon
