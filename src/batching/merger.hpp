#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "batching/batcher.hpp"

namespace whereon::batching {

/// Joins the small runs that wait while another is being computed. There is no timer and no thread:
/// whoever finds the model idle leads a run, and takes those along that are waiting by then.
class Merger {
 public:
  /// `batcher` must outlive this.
  explicit Merger(const Batcher& batcher) : batcher_(batcher) {}

  /// Whether there would be room for another run beside this one.
  bool takes(const Batch& batch) const;
  /// As `Batcher::run`, with the caller's own `run` and `stop`. True if it shared a run.
  bool run(const Batch& batch, const Tensors& inputs, Tensors& outputs, const backends::Stop* stop,
           const Run& run);

 private:
  struct Job;
  using Jobs = std::list<std::shared_ptr<Job>>;

  bool suits(const Job& leader, const Job& other) const;
  Jobs take_along(const std::shared_ptr<Job>& leader);
  void lead(const std::shared_ptr<Job>& leader, std::unique_lock<std::mutex>& lock,
            const backends::Stop* stop, const Run& run);

  const Batcher& batcher_;
  /// Guards the rest, the jobs' states, and every access to another caller's tensors.
  std::mutex mutex_;
  std::condition_variable changed_;
  Jobs waiting_;
  bool is_busy_ = false;
  /// The callers that have yet to wake up to their results. The next run starts after that, so
  /// that the first to come back does not run alone.
  std::size_t leaving_ = 0;
};

}  // namespace whereon::batching
