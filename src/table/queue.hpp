#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace whereon::table {

/// The runs that a program has started and does not wait for. The runtime would need a spare thread
/// of the session's for each, and could neither batch them nor fall back.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  /// Threads start when there is work, and end when there is none.
  void add(std::function<void()> job, int most_threads) {
    const std::scoped_lock lock(mutex_);
    if (threads_ < most_threads) {
      std::thread([self = shared_from_this()] { self->work(); }).detach();
      ++threads_;
    }
    jobs_.push_back(std::move(job));
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    while (!jobs_.empty()) {
      auto job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
    }
    --threads_;
  }

  std::mutex mutex_;
  std::deque<std::function<void()>> jobs_;
  int threads_ = 0;
};

}  // namespace whereon::table
