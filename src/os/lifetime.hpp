#pragma once

#include <atomic>
#include <memory>
#include <mutex>

// The two moments at which a runtime must be left alone: after a fork, and at the process's exit.
namespace whereon::os {

/// How many forks lie between this process and the first one that asked. A child has none of its
/// parent's threads, and so cannot use, or even destroy, what owns any.
int forks();
/// One that no thread of the parent can be holding.
std::recursive_mutex& mutex_of_this_process();

/// A runtime's static objects are destroyed before those that the program made earlier, and while
/// other threads go on. Call this once it has made them.
void watch_for_exit();
bool is_exiting();

/// Holds the exit up for a while, so that a runtime is not destroyed under a call.
class InRuntime {
 public:
  /// Throws an `unavailable` error if the exit has begun, and does not end the thread first.
  InRuntime();
  InRuntime(const InRuntime&) = delete;
  InRuntime& operator=(const InRuntime&) = delete;
  ~InRuntime();
};

/// Keeps an object until the process ends, without destroying it.
void abandon(std::shared_ptr<const void> object);

/// A value that owns threads, and so belongs to the process that made it. A forked child gets a
/// value of its own when it first asks, and never destroys its parent's.
template <class T>
class PerProcess {
 public:
  explicit PerProcess(std::shared_ptr<T> value) : value_(std::move(value)) {}
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    delete in_child_.load();
    if (forks_ != forks() || is_exiting()) abandon(std::move(value_));
  }

  /// Only for what never changes.
  const T& original() const { return *value_; }
  /// Null in a child that has no value yet.
  T* find() {
    if (forks_ == forks()) return value_.get();
    PerProcess* next = in_child_;
    return next != nullptr ? next->find() : nullptr;
  }
  /// Calls `make` with the inherited value, once in each child, however many threads ask. It may
  /// return that same value.
  template <class Make>
  T& get(const Make& make) {
    if (T* own = find()) return *own;
    const std::scoped_lock lock(mutex_of_this_process());
    PerProcess* last = this;
    while (last->in_child_ != nullptr) last = last->in_child_;
    if (find() == nullptr) last->in_child_ = new PerProcess(make(last->value_));
    return *find();
  }

 private:
  std::shared_ptr<T> value_;
  int forks_ = forks();
  std::atomic<PerProcess*> in_child_{nullptr};
};

}  // namespace whereon::os
