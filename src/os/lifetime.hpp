#pragma once

#include <memory>
#include <mutex>

// The two moments at which a runtime must be left alone: after a fork, and at the process's exit.
namespace whereon::os {

/// How many forks lie between this process and the first one that asked. A child has none of its
/// parent's threads, and so cannot use, or even destroy, what owns any.
int forks();
/// One that no thread of the parent can be holding.
std::mutex& mutex_of_this_process();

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

}  // namespace whereon::os
