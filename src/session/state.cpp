#include "session/state.hpp"

#include "core/logging.hpp"
#include "plan/planner.hpp"
#include "session/profile.hpp"

namespace whereon::session {

template <class Model>
State::State(const Context& context, const Model& model)
    : origin_(context),
      context_(context),
      weights_(model, context_),
      signature_(weights_.named().info()) {
  if constexpr (std::is_same_v<Model, model::Location>)
    location_ = {fs::absolute(model.model),
                 model.fp16 ? std::optional(fs::absolute(*model.fp16)) : std::nullopt};
  context_.open_backend();
  if (context_.opened.error) throw Error(*context_.opened.error);
  follow_profile(context_, weights_);
  context_.profile ? sit_as_profiled() : sit();
  if (seat_->can_be_left) weights_.own_bytes();
  log_new_warnings(seat_->record.report.diagnostics);
  if (!seat_->can_be_left) settled_ = seat_.get();
  os::watch_for_exit();
}

State::~State() {
  if (forks_ != os::forks() || os::is_exiting()) os::abandon(std::move(seat_));
}

template <class Model>
std::shared_ptr<State> State::open(Context context, const Model& model) {
  const os::InRuntime in_runtime;
  try {
    return std::make_shared<State>(context, model);
  } catch (const ProfileUnusable& unusable) {
    context.forgo_profile(unusable.what());
    return std::make_shared<State>(context, model);
  }
}

template std::shared_ptr<State> State::open(Context, const model::Location&);
template std::shared_ptr<State> State::open(Context, const ModelBytes&);

State& State::counterpart() {
  const std::scoped_lock lock(os::mutex_of_this_process());
  if (counterpart_) return *counterpart_;
  if (!location_) {
    throw Error(ErrorCode::unavailable, "a session of a model in memory cannot be used after fork",
                {}, {"open it again in the child, or open the model by its path"});
  }
  if (!weights_.named().is_unchanged()) throw ModelChanged(weights_.named().label());
  Context context = origin_;
  context.host = Host::current();  // a worker may have been given CPUs of its own
  context.plan = planner::make_plan(context.request, context.host);
  counterpart_ = open(std::move(context), *location_);
  return *counterpart_;
}

Report State::report() const {
  const auto now = seat();
  Report report = now->record.report;
  report.model->cache = now->loaded->cache_report();
  return report;
}

void State::run(const Tensors& inputs, Tensors& outputs, const backends::Wishes& wishes) {
  const os::InRuntime in_runtime;
  if (const Seat* settled = settled_.load(std::memory_order_acquire)) {
    try {
      settled->loaded->run(inputs, outputs, wishes);
    } catch (const backends::Refusal& refusal) {
      throw run_failed(*settled, refusal, inputs);
    }
  } else {
    run_unsettled(inputs, outputs, wishes);
  }
  // A runtime makes more of its static objects in the first run.
  if (!has_run_.load(std::memory_order_relaxed) && !has_run_.exchange(true)) os::watch_for_exit();
}

void State::sit() {
  Progress progress(context_);
  auto loaded = walk(context_, weights_, progress);
  seat_ = take_seat(std::move(progress), std::move(loaded));
  if (const auto& expected = context_.request.settings.expect_fingerprint)
    expect_fingerprint(seat_->record.parts, *expected);
}

// A profile must never make a session fail, or leave it on less than `auto` would reach.
void State::sit_as_profiled() {
  try {
    sit();
  } catch (const ModelChanged&) {
    throw;
  } catch (const Error& error) {
    throw ProfileUnusable(error.message());
  }
  const ProviderReport& first = seat_->record.report.providers.front();
  if (first.failure && context_.plan.choice == Choice::by_name)
    throw ProfileUnusable(strf("{} fails: {}", first.name, first.failure->causes.front()));
}

State::SharedSeat State::take_seat(Progress progress, std::unique_ptr<Loaded> loaded) const {
  Record record = make_record(context_, weights_, progress, *loaded);
  const bool can_be_left =
      !context_.request.settings.expect_fingerprint && progress.has_alternative_to(loaded->group());
  return std::make_shared<const Seat>(
      Seat{std::move(progress), std::move(loaded), std::move(record), can_be_left});
}

State::SharedSeat State::seat() const {
  const std::scoped_lock lock(seat_mutex_);
  return seat_;
}

void State::run_unsettled(const Tensors& inputs, Tensors& outputs, const backends::Wishes& wishes) {
  const Tensors asked = outputs;
  const auto run_on = [&](const Loaded& loaded) { loaded.run(inputs, outputs = asked, wishes); };
  const auto is_on_device = [](const NamedTensor& item) { return item.tensor.on_device(); };
  for (;;) {
    const auto used = seat();
    try {
      run_on(*used->loaded);
      if (hand_out(used, used)) return;
    } catch (const backends::Refusal& refusal) {
      if (wishes.stop != nullptr && wishes.stop->requested())
        throw run_failed(*used, refusal, inputs);
      if (std::ranges::any_of(inputs, is_on_device) || std::ranges::any_of(asked, is_on_device)) {
        throw run_failed(*used, refusal, inputs, "tensors on a device cannot follow a fallback");
      }
      if (move_on(used, refusal, inputs, run_on)) return;
    }
  }
}

// Lets a result of `next` out, unless the session has left `expected` meanwhile or may no longer
// leave it. Under `strict` the first result fixes the seat for good.
bool State::hand_out(const SharedSeat& expected, const SharedSeat& next) {
  const std::scoped_lock lock(seat_mutex_);
  if (seat_ != expected || (settled_ != nullptr && next != expected)) return false;
  seat_ = next;
  if (!context_.request.lenient || !next->can_be_left) settled_ = next.get();
  return true;
}

// Repeats a failed run further down the chain, and moves only if it succeeds there: a run that
// fails everywhere is the input's fault. False if the run must be repeated on the current seat.
bool State::move_on(const SharedSeat& failed, const backends::Refusal& refusal,
                    const Tensors& inputs, const Trial& run_on) {
  if (refusal.blames_input) throw run_failed(*failed, refusal, inputs);
  std::unique_lock one_mover(move_mutex_);
  if (seat() != failed) return false;
  if (settled_ != nullptr) throw run_failed(*failed, refusal, inputs);

  Progress progress = failed->progress;
  std::unique_ptr<Loaded> loaded;
  try {
    loaded = walk_on(context_, weights_, progress, failed->loaded->group(), refusal, run_on);
  } catch (const backends::Refusal&) {
    throw run_failed(*failed, refusal, inputs, "it fails on the CPU too");
  } catch (const Error& error) {
    throw run_failed(*failed, refusal, inputs, "no fallback is possible: " + error.message());
  }
  const auto next = take_seat(std::move(progress), std::move(loaded));
  if (!hand_out(failed, next)) return false;
  one_mover.unlock();
  log_new_warnings(next->record.report.diagnostics);
  return true;
}

Error State::run_failed(const Seat& seat, const backends::Refusal& refusal, const Tensors& inputs,
                        const std::string& note) const {
  std::vector<std::string> causes{refusal.what()};
  if (!note.empty()) causes.push_back(note);
  return {ErrorCode::inference, strf("the run failed on {}", join(seat.record.report.active())),
          causes, signature_.disagreements(inputs)};
}

}  // namespace whereon::session
