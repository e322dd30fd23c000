#include "status/tally.hpp"

#include "core/json.hpp"
#include "core/text.hpp"

namespace whereon {
namespace status {

void Sizes::add(std::string_view input, const Shape& shape) {
  input = input.substr(0, name_.size() - 1);
  if (shape.size() > kMostAxes) return;
  if (State empty = State::empty;
      state_ == empty && state_.compare_exchange_strong(empty, State::starting)) {
    input.copy(name_.data(), input.size());
    rank_ = shape.size();
    for (std::size_t axis = 0; axis < rank_; ++axis) least_[axis] = most_[axis] = shape[axis];
    state_ = State::started;
  }
  if (state_ != State::started || input != name_.data() || shape.size() != rank_) return;
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    const std::int64_t size = shape[axis];
    for (auto was = least_[axis].load(); size < was;) least_[axis].compare_exchange_weak(was, size);
    for (auto was = most_[axis].load(); size > was;) most_[axis].compare_exchange_weak(was, size);
  }
}

std::string Sizes::text() const {
  if (state_ != State::started) return {};
  std::vector<std::string> axes;
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    const std::int64_t least = least_[axis];
    const std::int64_t most = most_[axis];
    axes.push_back(least == most ? strf("{}", least) : strf("{}-{}", least, most));
  }
  return strf("{}[{}]", name_.data(), join(axes, ","));
}

void Tally::add(const Tally& other) {
  nanoseconds += other.nanoseconds;
  for (std::size_t i = 0; i < succeeded.size(); ++i) succeeded[i] += other.succeeded[i];
  for (std::size_t i = 0; i < failed.size(); ++i) failed[i] += other.failed[i];
  moves += other.moves;
  real_tokens += other.real_tokens;
  padding_tokens += other.padding_tokens;
  load_nanoseconds += other.load_nanoseconds;
}

Stats Tally::stats() const {
  Stats stats{.moves = moves};
  if (real_tokens + padding_tokens != 0) stats.tokens = {real_tokens, padding_tokens};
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
