#include "status/tally.hpp"

#include "core/json.hpp"

namespace whereon {
namespace status {

void Tally::add(const Tally& other) {
  nanoseconds += other.nanoseconds;
  for (std::size_t i = 0; i < succeeded.size(); ++i) succeeded[i] += other.succeeded[i];
  for (std::size_t i = 0; i < failed.size(); ++i) failed[i] += other.failed[i];
  moves += other.moves;
}

Stats Tally::stats() const {
  Stats stats{.moves = moves};
  for (const std::int64_t bound : kLatencyBounds)
    stats.latency.bounds.push_back(static_cast<double>(bound) / 1e9);
  for (const auto& count : succeeded) stats.runs += stats.latency.counts.emplace_back(count);
  stats.latency.seconds = static_cast<double>(nanoseconds) / 1e9;
  for (std::size_t kind = 0; kind < failed.size(); ++kind) {
    const std::uint64_t count = failed[kind];
    if (count == 0) continue;
    stats.errors.emplace(kind == 0 ? "cancelled" : to_string(static_cast<ErrorCode>(kind)), count);
    stats.runs += count;
  }
  return stats;
}

}  // namespace status

std::string Stats::to_json() const {
  return dump(
      {{"schema", 1},
       {"runs", runs},
       {"errors", errors},
       {"moves", moves},
       {"in_flight", in_flight},
       {"latency",
        {{"bounds", latency.bounds}, {"counts", latency.counts}, {"seconds", latency.seconds}}},
       {"tokens", tokens ? Json{{"real", tokens->real}, {"padding", tokens->padding}} : Json()},
       {"portions", portions},
       {"merged", merged}});
}

}  // namespace whereon
