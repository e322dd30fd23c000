#include "tools/bench/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace whereon::tools {
namespace {

constexpr double kLeastNoise = 0.02;
constexpr std::size_t kLeastRounds = 3;

std::vector<double> flattened(const Series& series) {
  std::vector<double> all;
  for (const auto& group : series) all.insert(all.end(), group.begin(), group.end());
  return all;
}

// Logarithms, so that twice and half are equally far from no change.
Series log_ratios(const Series& of, const Series& over) {
  Series ratios;
  for (std::size_t g = 0; g < std::min(of.size(), over.size()); ++g) {
    std::vector<double> group;
    for (std::size_t i = 0; i < std::min(of[g].size(), over[g].size()); ++i)
      group.push_back(std::log(of[g][i] / over[g][i]));
    if (!group.empty()) ratios.push_back(std::move(group));
  }
  return ratios;
}

// Half the 95% interval of a median, as in a notched box plot (McGill, Tukey and Larsen, 1978).
double uncertainty(const std::vector<double>& values) {
  return 1.58 * (quantile(values, 0.75) - quantile(values, 0.25)) /
         std::sqrt(static_cast<double>(values.size()));
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()),
                   position - std::floor(position));
}

std::optional<double> median_of(const Series& series) {
  const auto all = flattened(series);
  return all.empty() ? std::nullopt : std::optional(quantile(all, 0.5));
}

std::optional<Ratio> compare_costs(const Series& candidate, const Series& baseline,
                                   const Series& control) {
  const Series ratios = log_ratios(candidate, baseline);
  const Series controls = log_ratios(control, baseline);
  if (ratios.empty() || controls.empty()) return std::nullopt;

  double noise = std::fabs(median_of(controls).value()) + uncertainty(flattened(controls));
  for (const auto& group : controls) noise = std::max(noise, std::fabs(quantile(group, 0.5)));
  noise = std::max(noise, kLeastNoise);

  const std::vector<double> all = flattened(ratios);
  const double median = quantile(all, 0.5);
  const bool all_agree = std::ranges::all_of(
      ratios, [&](const auto& group) { return quantile(group, 0.5) * median > 0; });
  const bool differs =
      all.size() >= kLeastRounds && all_agree && std::fabs(median) - uncertainty(all) > noise;
  return Ratio{std::exp(median), std::exp(quantile(all, 0.25)), std::exp(quantile(all, 0.75)),
               std::expm1(noise),
               !differs     ? Verdict::no_difference
               : median < 0 ? Verdict::better
                            : Verdict::worse};
}

Ratio inverted(const Ratio& cost) {
  return {1 / cost.median, 1 / cost.high, 1 / cost.low, cost.noise, cost.verdict};
}

}  // namespace whereon::tools
