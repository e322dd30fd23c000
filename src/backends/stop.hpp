#pragma once

#include <atomic>
#include <functional>
#include <mutex>

namespace whereon::backends {

/// Carries the request to end a run from one thread to the model that runs on another.
class Stop {
 public:
  /// While it lives, `action` is called when the run is to end; at once if it is already.
  class Listener {
   public:
    Listener(Stop& stop, std::function<void()> action) : stop_(stop) {
      const std::scoped_lock lock(stop.mutex_);
      stop.action_ = std::move(action);
      if (stop.requested_) stop.action_();
    }
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() {
      const std::scoped_lock lock(stop_.mutex_);
      stop_.action_ = nullptr;
    }

   private:
    Stop& stop_;
  };

  void request() {
    const std::scoped_lock lock(mutex_);
    requested_ = true;
    if (action_) action_();
  }
  const std::atomic<bool>& requested() const { return requested_; }

 private:
  std::mutex mutex_;
  std::atomic<bool> requested_{false};
  std::function<void()> action_;
};

}  // namespace whereon::backends
