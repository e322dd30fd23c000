#pragma once

#include <memory>
#include <string>

#include <whereon/error.hpp>

namespace whereon {

namespace session {
class Watchdog;
}

/// Stops runs from another thread. Copies share their state. Many runs may use the same object.
class WHEREON_API Cancellation {
 public:
  Cancellation();

  /// Stops the current and future runs that use this object, without waiting for them.
  void cancel() const;
  bool is_cancelled() const;

 private:
  friend class session::Watchdog;
  struct State;
  std::shared_ptr<State> state_;
};

/// The `inference` error of a run that was cancelled or exceeded its time limit. The session keeps
/// its provider and remains usable.
class WHEREON_API Cancelled : public Error {
 public:
  Cancelled(const std::string& message, bool timed_out)
      : Error(ErrorCode::inference, message), timed_out_(timed_out) {}

  bool timed_out() const noexcept { return timed_out_; }

 private:
  bool timed_out_;
};

}  // namespace whereon
