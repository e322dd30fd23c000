#include "batching/portions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace whereon::batching {
namespace {

// 512 tokens of MiniLM on two threads.
constexpr double kElementsForAThread = 400'000;
constexpr double kElementsForAnAccelerator = 100'000'000;
// Every call reads all the weights, which takes about as long as this share of a full portion.
constexpr double kCostOfACall = 1.0 / 24;
// With fewer tokens than this, a wide model waits for its weights.
constexpr double kFewestTokens = 512;

// 16, 24, 32, 48, 64 and so on.
std::int64_t rounded_up(std::int64_t length) {
  const auto power = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(length, 16))));
  return power > 16 && length <= power / 4 * 3 ? power / 4 * 3 : power;
}

}  // namespace

Sizing sizing_for(int threads, bool is_accelerated, bool compiles) {
  return {is_accelerated ? kElementsForAnAccelerator : kElementsForAThread * std::max(threads, 2),
          compiles};
}

std::size_t rows_that_fit(const Layout& layout, const Sizing& sizing, const Batch& batch,
                          std::int64_t length) {
  const double extent = batch.length == 0 ? batch.extent : static_cast<double>(length);
  const double rows =
      sizing.budget / std::max({layout.widest, layout.widest_per_token * extent, extent});
  return static_cast<std::size_t>(
      std::max({1.0, rows, kFewestTokens / (extent > 1 ? extent : HUGE_VAL)}));
}

std::vector<Portion> plan_portions(const Layout& layout, const Sizing& sizing, const Batch& batch) {
  const auto length_of = [&](std::size_t row) {
    const std::int64_t own = batch.spans[row].length;
    return sizing.prefers_few_lengths ? std::min(rounded_up(own), batch.length) : own;
  };
  std::vector<std::size_t> order(batch.rows());
  std::iota(order.begin(), order.end(), 0);
  if (!batch.is_masked.empty()) std::ranges::stable_sort(order, std::greater(), length_of);
  std::vector<std::size_t> cuts{0};  // where the length changes
  for (std::size_t i = 1; i <= order.size(); ++i) {
    if (i == order.size() || length_of(order[i]) != length_of(order[i - 1])) cuts.push_back(i);
  }

  // For the rows from each cut on: the least work in tokens, and where their first group then ends.
  const auto calls_for = [&](std::size_t from, std::size_t to) {
    const std::size_t fit = rows_that_fit(layout, sizing, batch, length_of(order[cuts[from]]));
    return (cuts[to] - cuts[from] + fit - 1) / fit;
  };
  const double call =
      kCostOfACall * static_cast<double>(rows_that_fit(layout, sizing, batch, 2)) * 2;
  std::vector<std::pair<double, std::size_t>> best(cuts.size(), {HUGE_VAL, 0});
  best.back().first = 0;
  for (std::size_t from = cuts.size() - 1; from-- > 0;) {
    const auto length = static_cast<double>(length_of(order[cuts[from]]));
    for (std::size_t to = from + 1; to < cuts.size(); ++to) {
      const double work = (length * static_cast<double>(cuts[to] - cuts[from])) +
                          (call * static_cast<double>(calls_for(from, to)));
      if (work > best[from].first) break;
      best[from] = std::min(best[from], {work + best[to].first, to});
    }
  }

  std::vector<Portion> portions;
  for (std::size_t from = 0; from + 1 < cuts.size(); from = best[from].second) {
    const std::size_t rows = cuts[best[from].second] - cuts[from];
    const std::size_t calls = calls_for(from, best[from].second);
    for (std::size_t i = 0; i < calls; ++i) {
      const auto at = [&](std::size_t part) {
        return order.begin() +
               static_cast<std::ptrdiff_t>(cuts[from] + (((rows * part) + calls - 1) / calls));
      };
      portions.push_back({{at(i), at(i + 1)}, length_of(*at(i))});
    }
  }
  return portions;
}

}  // namespace whereon::batching
