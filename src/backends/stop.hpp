#pragma once

#include <atomic>
#include <functional>
#include <thread>

namespace whereon::backends {

/// Carries the request to end a run to the model that runs. It takes no lock, so that the request
/// can come from a signal handler as well as from another thread.
class Stop {
 public:
  /// While it lives, `action` is called when the run is to end; at once if it is already.
  class Listener {
   public:
    Listener(Stop& stop, std::function<void()> action) : stop_(stop), action_(std::move(action)) {
      stop.action_ = &action_;
      if (stop.requested_) action_();
    }
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() {
      stop_.action_ = nullptr;
      while (stop_.callers_ != 0) std::this_thread::yield();
    }

   private:
    Stop& stop_;
    std::function<void()> action_;
  };

  void request() {
    requested_ = true;
    ++callers_;
    if (const auto* action = action_.load()) (*action)();
    --callers_;
  }
  const std::atomic<bool>& requested() const { return requested_; }
  /// For the next run.
  void reset() { requested_.store(false, std::memory_order_relaxed); }

 private:
  std::atomic<bool> requested_{false};
  std::atomic<int> callers_{0};
  std::atomic<const std::function<void()>*> action_{nullptr};
};

}  // namespace whereon::backends
