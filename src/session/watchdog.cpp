#include "session/watchdog.hpp"

#include "core/format.hpp"

namespace whereon {

struct Cancellation::State {
  std::mutex mutex;
  std::atomic<bool> is_cancelled{false};
  std::vector<backends::Stop*> runs;
};

Cancellation::Cancellation() : state_(std::make_shared<State>()) {}

void Cancellation::cancel() const {
  const std::scoped_lock lock(state_->mutex);
  state_->is_cancelled = true;
  for (backends::Stop* run : state_->runs) run->request();
}

bool Cancellation::is_cancelled() const { return state_->is_cancelled; }

namespace session {

Watchdog::Watchdog(const RunOptions& options, backends::Stop& stop)
    : cancellation_(options.cancellation), time_limit_(options.time_limit), stop_(stop) {
  using namespace std::chrono;
  if (time_limit_) {
    constexpr double kAsGoodAsNever = 1e9;  // and the clock does not overflow
    if (!(*time_limit_ > 0))
      throw Error(ErrorCode::config, strf("the time limit must be above 0, not {}", *time_limit_));
    const duration<double> limit(std::min(*time_limit_, kAsGoodAsNever));
    const auto deadline = steady_clock::now() + ceil<steady_clock::duration>(limit);
    timer_ =
        std::async(std::launch::async, [&stop, deadline, end = running_.emplace().get_future()] {
          if (end.wait_until(deadline) == std::future_status::timeout) stop.request();
        });
  }
  if (!cancellation_) return;
  const std::scoped_lock lock(cancellation_->state_->mutex);
  cancellation_->state_->runs.push_back(&stop);
  if (cancellation_->is_cancelled()) stop.request();
}

Watchdog::~Watchdog() {
  if (!cancellation_) return;
  const std::scoped_lock lock(cancellation_->state_->mutex);
  std::erase(cancellation_->state_->runs, &stop_);
}

void Watchdog::check() const {
  if (!stop_.requested()) return;
  if (!time_limit_ || (cancellation_ && cancellation_->is_cancelled()))
    throw Cancelled("the run was cancelled", false);
  throw Cancelled(strf("the run exceeded its time limit of {:g} s", *time_limit_), true);
}

}  // namespace session
}  // namespace whereon
