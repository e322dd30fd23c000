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

}  // namespace whereon::session
