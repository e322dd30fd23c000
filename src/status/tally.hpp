#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include <whereon/error.hpp>
#include <whereon/stats.hpp>
#include <whereon/tensor.hpp>

namespace whereon::status {

/// In nanoseconds: 1, 2.5 and 5 in each decade from 10 microseconds to 100 seconds.
inline constexpr auto kLatencyBounds = [] {
  std::array<std::int64_t, 22> bounds{10'000, 25'000, 50'000};
  for (std::size_t i = 3; i < bounds.size(); ++i) bounds[i] = 10 * bounds[i - 3];
  return bounds;
}();

/// The range of each of an input's sizes. The first input that it is told of stays the one.
class Sizes {
 public:
  void add(std::string_view input, const Shape& shape);
  /// As in "input_ids[1-32,128]", or empty.
  std::string text() const;

 private:
  enum class State : std::uint8_t { empty, starting, started };
  static constexpr std::size_t kMostAxes = 8;

  std::atomic<State> state_{State::empty};
  std::array<char, 64> name_{};
  std::size_t rank_ = 0;
  std::array<std::atomic<std::int64_t>, kMostAxes> least_{};
  std::array<std::atomic<std::int64_t>, kMostAxes> most_{};
};

/// The time in which at least one run was in flight, in any process.
struct Busy {
  using Moment = std::chrono::steady_clock::time_point;

  void enter(Moment now) {
    if (runs++ == 0) ticks -= now.time_since_epoch().count();
  }
  void leave(Moment now) {
    if (--runs == 0) ticks += now.time_since_epoch().count();
  }

  std::atomic<std::int64_t> runs{0};
  /// It has a meaning only while `runs` is 0.
  std::atomic<Moment::rep> ticks{0};
};

/// Counts that only rise. They take no lock, and may lie in memory that processes share.
struct Tally {
  using Counter = std::atomic<std::uint64_t>;
  static_assert(Counter::is_always_lock_free);

  Counter nanoseconds{0};
  std::array<Counter, kLatencyBounds.size() + 1> succeeded{};
  /// By `ErrorCode`, after those that were cancelled.
  std::array<Counter, static_cast<std::size_t>(ErrorCode::output) + 1> failed{};
  Counter moves{0};
  Counter real_tokens{0};
  Counter padding_tokens{0};
  Counter load_nanoseconds{0};
  Sizes sizes{};

  void add(const Tally& other);
  Stats stats() const;
};

}  // namespace whereon::status
