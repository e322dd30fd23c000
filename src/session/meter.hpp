#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <variant>

#include <whereon/cancellation.hpp>
#include <whereon/model.hpp>

#include "status/entry.hpp"

namespace whereon::session {

/// Counts a session's runs without a lock, and lets none start once the session is closed. It is
/// also the session's entry in the status of each process that uses it.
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
    /// The run is no longer in flight.
    Counts& land(status::Busy::Moment now = std::chrono::steady_clock::now());

    Counts* counts_;
    status::Entry::InFlight in_flight_;
    status::Busy* busy_;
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

  /// Only the first path counts. Without any, the status has the start of the model's digest.
  void name_model(const std::variant<fs::path, ModelBytes>& model);
  /// As in `status::Entry`.
  void note(std::optional<Report> report);
  void end() noexcept;
  status::Labels labels();

  void count_move();
  /// Only a launcher shows them, and of a model whose runs are very short only a sample.
  bool wants_shapes();
  void count_shapes(const ModelInfo& model, const Tensors& inputs);
  void count_tokens(std::uint64_t real, std::uint64_t padding);
  /// Besides the one portion that each run counts as. Runs that are merged make it negative.
  void count_portions(std::int64_t extra);
  void count_merged(std::uint64_t runs);
  Stats stats();
  /// Returns once no run is in flight.
  void close();
  bool is_closed() const { return is_closed_; }

 private:
  /// This process's own.
  Counts& counts();

  std::atomic<Counts*> counts_;
  std::atomic<bool> is_closed_{false};
  std::atomic<bool> is_unmanaged_{false};
  std::atomic<bool> has_mask_{false};
  const status::Busy::Moment made_ = std::chrono::steady_clock::now();
  std::string model_;
  std::uint64_t number_ = 0;
};

}  // namespace whereon::session
