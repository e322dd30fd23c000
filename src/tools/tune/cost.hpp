#pragma once

#include <string_view>

#include "tools/bench/comparison.hpp"

namespace whereon::tools {

/// What a gain may cost on one case, or in speed where memory is the aim.
inline constexpr double kMostSlowdown = 1.25;
/// A form must cost less than this share of the best so far, which is also clear of most noise.
inline constexpr double kWorthTheChange = 0.95;
/// A cost below this is no noise, even in a few rounds.
inline constexpr double kBeyondDoubt = 0.75;

inline constexpr const char* kGainsOnKnownSizes = "it gains only on sizes that it has run before";
inline constexpr const char* kGainDidNotShow = "the gain did not show a second time";

/// For a cost that was measured without a control.
inline Verdict verdict_of(double cost) {
  if (cost < kWorthTheChange) return Verdict::better;
  return cost * kWorthTheChange > 1 ? Verdict::worse : Verdict::no_difference;
}

/// A contender's cost for an aim over that of the comparison's first, over all cases. A gain that
/// is paid for elsewhere, by a slower case or a higher peak, is `worse`, and `detail` says why.
Ratio cost_for(std::string_view aim, const std::vector<Samples>& results, std::size_t contender,
               std::optional<std::string>& detail);

}  // namespace whereon::tools
