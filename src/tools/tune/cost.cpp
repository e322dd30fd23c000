#include "tools/tune/cost.hpp"

#include <cmath>

#include "core/text.hpp"

namespace whereon::tools {
namespace {

// Round by round, so that each case counts alike whatever its size.
Series geometric_mean(const std::vector<Series>& parts) {
  Series mean = parts.front();
  for (std::size_t repetition = 0; repetition < mean.size(); ++repetition) {
    for (std::size_t round = 0; round < mean[repetition].size(); ++round) {
      double logs = 0;
      for (const Series& part : parts) logs += std::log(part[repetition][round]);
      mean[repetition][round] = std::exp(logs / static_cast<double>(parts.size()));
    }
  }
  return mean;
}

Series costs(std::string_view aim, const Samples& samples) {
  if (aim == "memory") return geometric_mean({samples.peak, samples.retained});
  std::vector<Series> parts;
  for (const Timings& timings : samples.cases)
    parts.push_back(aim == "latency" ? timings.latency : timings.interval);
  return geometric_mean(parts);
}

}  // namespace

Ratio cost_for(std::string_view aim, const std::vector<Samples>& results, std::size_t contender,
               std::optional<std::string>& detail) {
  const auto ratio_of = [&](const auto& figure) {
    return compare_costs(figure(results[contender]), figure(results.front()),
                         figure(results.back()))
        .value_or(Ratio());
  };
  Ratio cost = ratio_of([&](const Samples& samples) { return costs(aim, samples); });
  if (cost.verdict != Verdict::better) return cost;

  for (std::size_t i = 0; i < results.front().cases.size(); ++i) {
    const Ratio time = ratio_of([&](const Samples& samples) {
      return aim == "latency" ? samples.cases[i].latency : samples.cases[i].interval;
    });
    if (time.verdict == Verdict::worse && time.median > kMostSlowdown)
      detail = strf("it is {:.2f}× slower on case {}", time.median, i + 1);
  }
  if (const Ratio peak = ratio_of([](const Samples& samples) { return samples.peak; });
      aim == "memory" && peak.verdict == Verdict::worse) {
    detail = strf("its peak memory is {:.2f}× higher", peak.median);
  }
  if (detail) cost.verdict = Verdict::worse;
  return cost;
}

}  // namespace whereon::tools
