// The path of a run: count it, give it to the current candidate whole or in portions, walk on if
// that fails, record it.
#include "session/advice.hpp"
#include "session/runner.hpp"

namespace whereon::session {
namespace {

void run_on(const LoadedCandidate& loaded, Call& call, Meter& meter) {
  loaded.check_weights();
  if (loaded.may_overflow() || loaded.converts()) check_range(call, loaded.may_overflow());
  try {
    void* own = loaded.model().handle;
    if (!loaded.batching().run(call, meter) && (own == nullptr || !call.repeat_on(own))) {
      call.compute([&](const Tensors& inputs, Tensors& outputs, const auto& control) {
        const os::InRuntime in_runtime;
        loaded.run(inputs, outputs, control);
      });
    }
  } catch (const backends::Refusal&) {
    loaded.check_weights();
    throw;
  }
  loaded.check_weights();
  if (loaded.may_overflow()) expect_finite_outputs(call);
}

}  // namespace

void Runner::run(Call& call) {
  meter().count([&] { serve(call); });
  if (const Tensors* inputs = mask_ ? call.inputs() : nullptr) {
    const auto [real, padding] = batching::count_tokens(*mask_, *inputs);
    meter().count_tokens(real, padding);
  }
  if (meter().wants_shapes() && call.is_plain()) meter().count_shapes(model(), *call.inputs());
  const auto ticket = recorder_ ? recorder_->draw() : std::nullopt;
  if (ticket) call.wait_for([&] { recorder_->keep(*ticket, call.inputs()); });
}

void Runner::serve(Call& call) {
  call.begin();
  if (const Reached* settled = settled_.load(std::memory_order_acquire)) {
    try {
      run_on(*settled->loaded, call, meter());
    } catch (const backends::Refusal& refusal) {
      throw run_failed(*settled, refusal, call);
    }
  } else {
    run_unsettled(call);
  }
  // A runtime makes more of its static objects in the first run.
  if (!has_run_.load(std::memory_order_relaxed) && !has_run_.exchange(true)) os::watch_for_exit();
}

bool Runner::may_leave(const Reached& reached) const {
  return !resolved_.request.settings.expect_fingerprint &&
         (reached.route.is_stand_in() || reached.loaded->may_overflow() ||
          reached.route.has_alternative_to(reached.loaded->group()));
}

void Runner::run_unsettled(Call& call) {
  for (;;) {
    const auto used = current();
    try {
      run_on(*used->loaded, call, meter());
      if (hand_out(used, used)) return;
    } catch (const backends::Refusal& refusal) {
      if (move_on(used, refusal, call)) return;
    } catch (const Error& error) {  // as for an input that this backend does not take
      if (error.code() != ErrorCode::input || !used->route.is_stand_in()) throw;
      if (move_on(used, backends::Refusal(error.message()), call)) return;
    }
  }
}

// Lets a result of `next` out, unless the session has left `expected` meanwhile or may no longer
// leave it. Under `strict` the first result fixes the candidate for good.
bool Runner::hand_out(const Shared& expected, const Shared& next) {
  const std::scoped_lock lock(current_mutex_);
  if (current_ != expected || (settled_ != nullptr && next != expected)) return false;
  current_ = next;
  if (!may_leave(*next) || !resolved_.request.lenient) settled_ = next.get();
  return true;
}

bool Runner::is_bad_request(const Reached& failed, const backends::Refusal& refusal,
                            Call& call) const {
  if (is_about_sizes(refusal.what())) return true;
  if (!refusal.blames_input) return false;
  // Another form of the model may take fewer inputs than the model does.
  const Tensors* inputs = call.inputs();
  return inputs == nullptr || !signature_.fits(*inputs) ||
         Signature(failed.loaded->file().info()).fits(*inputs);
}

// Repeats a failed run further down the chain, and moves only if it succeeds there: a run that
// fails everywhere is the input's fault. False if the run must be repeated on the current
// candidate.
bool Runner::move_on(const Shared& failed, const backends::Refusal& refusal, Call& call) {
  const auto failure = [&](const std::string& note = {}) {
    return run_failed(*failed, refusal, call, note);
  };
  // A batch that is too large says nothing of the next one.
  const auto shortage = shortage_in(refusal.what());
  if (refusal.is_final || call.is_stopped() || (shortage && shortage->of == Shortage::Of::memory) ||
      is_bad_request(*failed, refusal, call))
    throw failure();
  if (const auto why = call.why_it_stays()) throw failure(*why);

  // A run that is stopped meanwhile fails wherever it is tried, so that the load is not lost.
  std::exception_ptr stopped;
  const auto try_on = [&](const LoadedCandidate& loaded) {
    try {
      run_on(loaded, call, meter());
    } catch (const Cancelled& cancelled) {
      stopped = std::current_exception();
      throw backends::Refusal(cancelled.message());
    }
  };
  bool has_moved = false;
  call.wait_for([&] {
    const std::scoped_lock one_mover(move_mutex_);
    if (current() != failed) return;
    if (settled_ != nullptr) throw failure();
    try {
      if (spare_) run_on(*spare_->loaded, call, meter());
    } catch (const backends::Refusal&) {
      throw failure("it fails on the CPU too");
    }
    spare_.reset();
    Shared next;
    try {
      const os::InRuntime in_runtime;
      next = std::make_shared<const Reached>(walk_on(*failed, model_, refusal, try_on));
    } catch (const Error& error) {
      if (stopped) std::rethrow_exception(stopped);
      throw failure("no fallback is possible: " + error.message());
    }
    if (next->failed_its_test) spare_ = next;
    if (stopped) std::rethrow_exception(stopped);
    if (spare_) throw failure("it fails on the CPU too");
    has_moved = hand_out(failed, next);
  });
  if (!has_moved) return false;
  meter().count_move();
  announce("moved to");
  return true;
}

Error Runner::run_failed(const Reached& reached, const backends::Refusal& refusal, Call& call,
                         const std::string& note) const {
  const settings::Request& request = resolved_.request;
  if (refusal.code == ErrorCode::unavailable && note.empty())
    return planner::backend_refused(request, {refusal.code, refusal.what()});
  const Error failure = explain_run(refusal, note, reached.report, signature_, call.inputs());
  // Where nothing points to the input or the machine, the model as it is named may well work.
  const bool blames_form = (reached.route.tuning().precision ||
                            reached.route.last().source == Plan::Source::tuned_form) &&
                           !may_leave(reached) && !refusal.is_final && failure.hints().empty() &&
                           !is_bad_request(reached, refusal, call);
  return blames_form ? planner::backend_refused(request, failure) : failure;
}

}  // namespace whereon::session
