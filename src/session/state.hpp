#pragma once

#include <atomic>
#include <mutex>

#include <whereon/session.hpp>

#include "os/lifetime.hpp"
#include "session/record.hpp"
#include "session/signature.hpp"
#include "session/walk.hpp"

namespace whereon::session {

/// What the copies of a session share: where it sits, and how it moves from there.
class State {
 public:
  /// For a `model::Location` or `ModelBytes`.
  template <class Model>
  static std::shared_ptr<State> open(Context context, const Model& model);
  template <class Model>
  State(const Context& context, const Model& model);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  /// This, or in a forked child its counterpart there.
  State& here() { return forks_ == os::forks() ? *this : counterpart().here(); }

  const Signature& signature() const { return signature_; }
  const ModelInfo& model() const { return weights_.named().info(); }
  Report report() const;
  void run(const Tensors& inputs, Tensors& outputs, const backends::Wishes& wishes);

 private:
  /// Where the session sits. A run in flight keeps a seat alive after the session has left it.
  struct Seat {
    Progress progress;
    std::unique_ptr<Loaded> loaded;
    Record record;
    bool can_be_left;
  };
  using SharedSeat = std::shared_ptr<const Seat>;

  State& counterpart();
  void sit();
  void sit_as_profiled();
  SharedSeat take_seat(Progress progress, std::unique_ptr<Loaded> loaded) const;
  SharedSeat seat() const;
  void run_unsettled(const Tensors& inputs, Tensors& outputs, const backends::Wishes& wishes);
  bool hand_out(const SharedSeat& expected, const SharedSeat& next);
  bool move_on(const SharedSeat& failed, const backends::Refusal& refusal, const Tensors& inputs,
               const Trial& run_on);
  Error run_failed(const Seat& seat, const backends::Refusal& refusal, const Tensors& inputs,
                   const std::string& note = {}) const;

  /// What it was opened with, for a forked child.
  Context origin_;
  std::optional<model::Location> location_;
  int forks_ = os::forks();
  std::shared_ptr<State> counterpart_;

  Context context_;
  Weights weights_;
  Signature signature_;
  mutable std::mutex seat_mutex_;
  std::mutex move_mutex_;
  SharedSeat seat_;
  /// `seat_`, once it can never change: runs then take no lock.
  std::atomic<const Seat*> settled_{nullptr};
  std::atomic<bool> has_run_{false};
};

}  // namespace whereon::session
