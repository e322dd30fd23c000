#include "session/watchdog.hpp"

#include <condition_variable>

#include "core/format.hpp"

namespace whereon {

struct Cancellation::State {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_cancelled = false;
};

Cancellation::Cancellation() : state_(std::make_shared<State>()) {}

void Cancellation::cancel() const {
  const std::scoped_lock lock(state_->mutex);
  state_->is_cancelled = true;
  state_->changed.notify_all();
}

bool Cancellation::is_cancelled() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->is_cancelled;
}

namespace session {

Watchdog::Watchdog(const RunOptions& options, backends::Stop& stop)
    : cancellation_(options.cancellation.value_or(Cancellation())), stop_(stop) {
  using namespace std::chrono;
  constexpr double kAsGoodAsNever = 1e9;  // and the clock does not overflow
  seconds_ = std::min(options.time_limit.value_or(kAsGoodAsNever), kAsGoodAsNever);
  if (!(seconds_ > 0))
    throw Error(ErrorCode::config, strf("the time limit must be above 0, not {}", seconds_));
  deadline_ = steady_clock::now() + ceil<steady_clock::duration>(duration<double>(seconds_));
  if (cancellation_.is_cancelled()) stop_.request();
  check();
  thread_ = std::thread([this] { wait(); });
}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(cancellation_.state_->mutex);
    is_over_ = true;
    cancellation_.state_->changed.notify_all();
  }
  thread_.join();
}

void Watchdog::wait() {
  auto& shared = *cancellation_.state_;
  std::unique_lock lock(shared.mutex);
  shared.changed.wait_until(lock, deadline_, [&] { return is_over_ || shared.is_cancelled; });
  if (!is_over_) stop_.request();
}

void Watchdog::check() const {
  if (!stop_.requested()) return;
  if (cancellation_.is_cancelled()) throw Cancelled("the run was cancelled", false);
  throw Cancelled(strf("the run exceeded its time limit of {:g} s", seconds_), true);
}

}  // namespace session
}  // namespace whereon
