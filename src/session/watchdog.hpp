#pragma once

#include <chrono>
#include <thread>

#include <whereon/session.hpp>

#include "backends/stop.hpp"

namespace whereon::session {

/// Stops a run at its time limit or on its cancellation, from a thread of its own.
class Watchdog {
 public:
  /// Throws `Cancelled` for a run that is cancelled already.
  Watchdog(const RunOptions& options, backends::Stop& stop);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Throws `Cancelled` if the run was cancelled or timed out.
  void check() const;

 private:
  void wait();

  Cancellation cancellation_;
  double seconds_;
  std::chrono::steady_clock::time_point deadline_;
  backends::Stop& stop_;
  bool is_over_ = false;
  std::thread thread_;
};

/// Calls `run` with its stop signal, which is null if neither `options` nor the caller has
/// a use for one.
template <class Run>
void within_limits(const RunOptions& options, backends::Stop* callers, const Run& run) {
  if (!options.time_limit && !options.cancellation) return run(callers);
  backends::Stop own;
  backends::Stop& stop = callers != nullptr ? *callers : own;
  Watchdog watch(options, stop);
  try {
    run(&stop);
  } catch (const Error&) {
    watch.check();
    throw;
  }
  watch.check();
}

}  // namespace whereon::session
