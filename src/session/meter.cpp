#include "session/meter.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/json.hpp"
#include "os/lifetime.hpp"

namespace whereon {
namespace session {
namespace {

// In nanoseconds: 1, 2.5 and 5 in each decade from 10 microseconds to 100 seconds.
constexpr auto kLatencyBounds = [] {
  std::array<std::int64_t, 22> bounds{10'000, 25'000, 50'000};
  for (std::size_t i = 3; i < bounds.size(); ++i) bounds[i] = 10 * bounds[i - 3];
  return bounds;
}();
constexpr std::size_t kKindsOfFailure = static_cast<std::size_t>(ErrorCode::output) + 1;

}  // namespace

// The runs in flight are those that have started and are in no other count, which saves a run one
// atomic operation.
struct Meter::Counts {
  using Counter = std::atomic<std::uint64_t>;

  const int forks = os::forks();
  /// A thread may still be looking at it.
  Counts* parents = nullptr;
  Counter started{0};
  Counter nanoseconds{0};
  std::array<Counter, kLatencyBounds.size() + 1> succeeded{};
  std::array<Counter, kKindsOfFailure> failed{};
  Counter moves{0};
};

Meter::Run::Run(Meter& meter) : counts_(&meter.counts()) {
  ++counts_->started;
  if (meter.is_closed_) {
    --counts_->started;
    throw Error(ErrorCode::config, "the session is closed", {}, {"open a new session"});
  }
  start_ = std::chrono::steady_clock::now();
}

Meter::Run::~Run() {
  if (counts_ != nullptr) --counts_->started;
}

void Meter::Run::succeed() {
  if (counts_ == nullptr) return;
  const auto taken = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count();
  const auto bucket = std::ranges::lower_bound(kLatencyBounds, taken) - kLatencyBounds.begin();
  counts_->nanoseconds += static_cast<std::uint64_t>(taken);
  ++std::exchange(counts_, nullptr)->succeeded[static_cast<std::size_t>(bucket)];
}

void Meter::Run::fail(int kind) {
  if (counts_ != nullptr)
    ++std::exchange(counts_, nullptr)->failed.at(static_cast<std::size_t>(kind));
}

Meter::Meter() : counts_(new Counts) {}

Meter::~Meter() {
  for (Counts* counts = counts_; counts != nullptr;) delete std::exchange(counts, counts->parents);
}

Meter::Counts& Meter::counts() {
  Counts* known = counts_.load(std::memory_order_acquire);
  if (known->forks == os::forks()) return *known;
  auto own = std::make_unique<Counts>();
  own->parents = known;
  return counts_.compare_exchange_strong(known, own.get()) ? *own.release() : *known;
}

void Meter::count_move() { ++counts().moves; }

Stats Meter::stats() {
  const Counts& now = counts();
  Stats stats{.moves = now.moves};
  for (const std::int64_t bound : kLatencyBounds)
    stats.latency.bounds.push_back(static_cast<double>(bound) / 1e9);
  for (const auto& count : now.succeeded) stats.runs += stats.latency.counts.emplace_back(count);
  stats.latency.seconds = static_cast<double>(now.nanoseconds) / 1e9;
  for (std::size_t kind = 0; kind < now.failed.size(); ++kind) {
    const std::uint64_t count = now.failed[kind];
    if (count == 0) continue;
    stats.errors.emplace(kind == kCancelled ? "cancelled" : to_string(static_cast<ErrorCode>(kind)),
                         count);
    stats.runs += count;
  }
  stats.in_flight = now.started - stats.runs;  // read last, so that it is never the smaller
  return stats;
}

void Meter::close() {
  is_closed_ = true;
  while (stats().in_flight != 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace session

std::string Stats::to_json() const {
  return dump(
      {{"schema", 1},
       {"runs", runs},
       {"errors", errors},
       {"moves", moves},
       {"in_flight", in_flight},
       {"latency",
        {{"bounds", latency.bounds}, {"counts", latency.counts}, {"seconds", latency.seconds}}}});
}

}  // namespace whereon
