#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>

#include <whereon/cancellation.hpp>
#include <whereon/stats.hpp>

namespace whereon::session {

/// Counts a session's runs without a lock, and lets none start once the session is closed.
class Meter {
  struct Counts;

 public:
  /// How a run failed: an `ErrorCode`, or this.
  static constexpr int kCancelled = 0;

  /// One run in flight. Its first outcome counts; without any, it is not counted.
  class Run {
   public:
    /// Throws a `config` error if the session is closed.
    explicit Run(Meter& meter);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run();

    void succeed();
    void fail(int kind);

   private:
    Counts* counts_;
    std::chrono::steady_clock::time_point start_;
  };

  Meter();
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  /// Calls `action` as one run.
  template <class Action>
  void count(const Action& action) {
    Run run(*this);
    try {
      action();
    } catch (const Cancelled&) {
      run.fail(kCancelled);
      throw;
    } catch (const Error& error) {
      run.fail(static_cast<int>(error.code()));
      throw;
    }
    run.succeed();
  }

  void count_move();
  Stats stats();
  /// Returns once no run is in flight.
  void close();
  bool is_closed() const { return is_closed_; }

 private:
  /// This process's own.
  Counts& counts();

  std::atomic<Counts*> counts_;
  std::atomic<bool> is_closed_{false};
};

}  // namespace whereon::session
