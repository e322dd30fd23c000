#pragma once

#include <future>

#include <whereon/session.hpp>

#include "backends/stop.hpp"

namespace whereon::session {

/// While it lives, a run is stopped by its cancellation, or by a thread at its time limit.
class Watchdog {
 public:
  Watchdog(const RunOptions& options, backends::Stop& stop);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Throws `Cancelled` if the run was cancelled or timed out.
  void check() const;

 private:
  std::optional<Cancellation> cancellation_;
  std::optional<double> time_limit_;
  backends::Stop& stop_;
  /// The timer waits for `running_` to be destroyed.
  std::future<void> timer_;
  std::optional<std::promise<void>> running_;
};

}  // namespace whereon::session
