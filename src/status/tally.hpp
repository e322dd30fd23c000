#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <whereon/error.hpp>
#include <whereon/stats.hpp>

namespace whereon::status {

/// In nanoseconds: 1, 2.5 and 5 in each decade from 10 microseconds to 100 seconds.
inline constexpr auto kLatencyBounds = [] {
  std::array<std::int64_t, 22> bounds{10'000, 25'000, 50'000};
  for (std::size_t i = 3; i < bounds.size(); ++i) bounds[i] = 10 * bounds[i - 3];
  return bounds;
}();

/// Counts that only rise. They take no lock, and may lie in memory that processes share.
struct Tally {
  using Counter = std::atomic<std::uint64_t>;
  static_assert(Counter::is_always_lock_free);

  Counter nanoseconds{0};
  std::array<Counter, kLatencyBounds.size() + 1> succeeded{};
  /// By `ErrorCode`, after those that were cancelled.
  std::array<Counter, static_cast<std::size_t>(ErrorCode::output) + 1> failed{};
  Counter moves{0};

  void add(const Tally& other);
  Stats stats() const;
};

}  // namespace whereon::status
