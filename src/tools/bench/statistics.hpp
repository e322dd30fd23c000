#pragma once

#include <optional>
#include <vector>

#include <whereon/bench.hpp>

namespace whereon::tools {

/// Interpolated; `values` must not be empty.
double quantile(std::vector<double> values, double share);

/// A figure for each round, grouped by the processes that gave it. A process keeps its luck, such
/// as where its memory lies, for all of its rounds.
using Series = std::vector<std::vector<double>>;

std::optional<double> median_of(const Series& series);

/// Compares costs round by round. It is a difference only if it is clear of all that the `control`
/// shows the baseline to differ from itself, and every set of processes agrees. Empty without
/// figures.
std::optional<Ratio> compare_costs(const Series& candidate, const Series& baseline,
                                   const Series& control);

/// For a figure of which more is better, from the ratio of its reciprocals.
Ratio inverted(const Ratio& cost);

}  // namespace whereon::tools
