#include "batching/merger.hpp"

#include <cstring>
#include <utility>

#include "core/finally.hpp"
#include "core/text.hpp"

namespace whereon::batching {

struct Merger::Job {
  enum class State : std::uint8_t {
    waiting,
    /// Its inputs have been copied into a run.
    taken,
    done,
    /// That run failed, so its caller must find out whose fault that was.
    alone,
    /// Its caller has gone, and its tensors too.
    abandoned,
  };

  const Batch& batch;
  const Tensors& inputs;
  Tensors& outputs;
  std::size_t rows = batch.rows();
  State state = State::waiting;

  std::vector<Excerpt> rows_in(const Tensors& tensors, std::size_t first) const {
    std::vector<Excerpt> own;
    for (std::size_t i = 0; i < rows; ++i) own.push_back({&tensors, first + i, {0, batch.length}});
    return own;
  }
};

bool Merger::takes(const Batch& batch) const {
  return !batcher_.layout().is_single &&
         batch.rows() <
             rows_that_fit(batcher_.layout(), batcher_.options().sizing, batch, batch.length);
}

bool Merger::suits(const Job& leader, const Job& other) const {
  const bool trims = batcher_.options().trims;
  // Unless they are zeroed anyway, the results at masked tokens must stay as they are.
  const auto can_grow = [&](const Batch& batch) {
    return batch.takes_any_length && (trims || batch.is_masked.empty());
  };
  const auto [shorter, longer] = std::minmax(leader.batch.length, other.batch.length);
  const bool can_pad =
      can_grow(leader.batch) && can_grow(other.batch) && (trims || 2 * shorter >= longer);
  if (shorter != longer && !can_pad) return false;
  return std::ranges::equal(leader.outputs, other.outputs, {}, &NamedTensor::name,
                            &NamedTensor::name) &&
         leader.inputs.size() == other.inputs.size() &&
         std::ranges::all_of(leader.inputs, [&](const NamedTensor& each) {
           const Tensor& ours = each.tensor;
           const Tensor* theirs = other.inputs.find(each.name);
           if (theirs == nullptr || theirs->dtype() != ours.dtype()) return false;
           Shape shape = theirs->shape();
           const auto place = batcher_.layout().inputs.find(each.name);
           if (place == batcher_.layout().inputs.end()) {
             return shape == ours.shape() && ours.kind() == Tensor::Kind::tensor &&
                    ours.dtype() != DType::string && !ours.on_device() && !theirs->on_device() &&
                    (ours.size() == 0 ||
                     std::memcmp(ours.data(), theirs->data(), ours.size_bytes()) == 0);
           }
           for (const std::size_t axis : {std::size_t{0}, place->second})
             shape[axis] = ours.shape()[axis];
           return shape == ours.shape();
         });
}

Merger::Jobs Merger::take_along(const std::shared_ptr<Job>& leader) {
  Jobs jobs{leader};
  std::size_t rows = leader->rows;
  std::int64_t length = leader->batch.length;
  waiting_.remove_if([&](const std::shared_ptr<Job>& other) {
    const std::int64_t longer = std::max(length, other->batch.length);
    if (!suits(*leader, *other) ||
        rows + other->rows >
            rows_that_fit(batcher_.layout(), batcher_.options().sizing, leader->batch, longer))
      return false;
    rows += other->rows;
    length = longer;
    jobs.emplace_back(other)->state = Job::State::taken;
    return true;
  });
  return jobs;
}

// With nobody to take along, this is just the leader's run. Else it leaves each job its outcome.
void Merger::lead(const std::shared_ptr<Job>& leader, std::unique_lock<std::mutex>& lock,
                  const backends::Stop* stop, const Run& run) {
  Jobs jobs = take_along(leader);
  if (jobs.size() == 1) {
    lock.unlock();
    return batcher_.run(leader->batch, leader->inputs, leader->outputs, run);
  }
  const Layout& layout = batcher_.layout();
  Tensors results = names_alone(leader->outputs);
  try {
    std::vector<Excerpt> rows;
    for (const auto& job : jobs) append(rows, job->rows_in(job->inputs, 0));
    const Tensors inputs = gather(layout.inputs, rows, layout.mask);
    lock.unlock();
    const auto batch = batcher_.read(inputs);
    if (batch && batcher_.check(*batch, inputs, results, run))
      batcher_.run(*batch, inputs, results, run);
  } catch (const std::exception&) {
    results = names_alone(results);
  }
  if (!lock) lock.lock();
  const bool has_results = results[0].kind() != Tensor::Kind::none;
  const bool was_stopped = stop != nullptr && stop->requested();
  for (std::size_t at = 0; const auto& job : jobs) {
    const std::size_t first = std::exchange(at, at + job->rows);
    if (job->state == Job::State::abandoned) continue;
    job->state =
        !has_results && was_stopped && job != leader ? Job::State::waiting : Job::State::alone;
    if (job->state == Job::State::waiting) waiting_.push_front(job);
    if (!has_results) continue;
    try {
      for (auto& [name, own] : gather(layout.outputs, job->rows_in(results, first)))
        backends::deliver(std::move(own), job->outputs[name]);
      job->state = Job::State::done;
      ++leaving_;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its own run will say what is wrong
                              // with its buffer
    }
  }
}

bool Merger::run(const Batch& batch, const Tensors& inputs, Tensors& outputs,
                 const backends::Stop* stop, const Run& run) {
  using enum Job::State;
  const auto job = std::make_shared<Job>(Job{batch, inputs, outputs});
  std::unique_lock lock(mutex_);
  waiting_.push_back(job);
  while (job->state == taken || (job->state == waiting && (is_busy_ || leaving_ != 0))) {
    // A signal handler can ask for the stop, and could not wake this thread.
    stop != nullptr ? void(changed_.wait_for(lock, std::chrono::milliseconds(2)))
                    : changed_.wait(lock);
    if (stop == nullptr || !stop->requested() || job->state == done) continue;
    waiting_.remove(job);
    job->state = abandoned;
    throw backends::Refusal("the run was stopped");
  }
  if (job->state == waiting) {
    waiting_.remove(job);
    is_busy_ = true;
    const Finally step_down([&] {
      if (!lock) lock.lock();
      is_busy_ = false;
      changed_.notify_all();
    });
    lead(job, lock, stop, run);
  }
  const Job::State outcome = job->state;
  if (outcome == done && --leaving_ == 0) changed_.notify_all();
  lock.unlock();
  if (outcome == alone) batcher_.run(batch, inputs, outputs, run);
  return outcome == done;
}

}  // namespace whereon::batching
