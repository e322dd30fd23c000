#include "session/runner.hpp"

#include "core/logging.hpp"
#include "os/lifetime.hpp"

namespace whereon::session {

std::shared_ptr<Runner> Runner::open(const settings::Request& request, const fs::path& model,
                                     const RuntimeOpener& opener) {
  // A deployment may swap the files just now; the next try reads the new ones.
  for (int tries_left = 2;; --tries_left) {
    try {
      return std::make_shared<Runner>(request, model::locate(model), opener);
    } catch (const ModelChanged&) {
      if (tries_left == 0) throw;
    }
  }
}

Runner::Runner(const settings::Request& request, const variants::ModelSource& model,
               const RuntimeOpener& opener)
    : model_(model, request, /*is_hosted=*/opener != nullptr),
      resolved_(resolve(request, &model_, opener)),
      signature_(model_.named().info()) {
  if (const auto* given = std::get_if<model::Location>(&model))
    location_ = {fs::absolute(given->model),
                 given->fp16 ? std::optional(fs::absolute(*given->fp16)) : std::nullopt};
  const os::InRuntime in_runtime;
  current_ = std::make_shared<const Reached>(walk(resolved_, model_));
  if (may_leave(*current_)) {
    model_.own_bytes();
  } else {
    settled_ = current_.get();
  }
  log_new_warnings(current_->report.diagnostics);
  os::watch_for_exit();
}

std::shared_ptr<Runner> Runner::open_again() const {
  if (!location_) {
    throw Error(ErrorCode::unavailable, "a session opened from bytes cannot be used after fork", {},
                {"open it again in the child, or open the model by its path"});
  }
  if (!model_.named().is_unchanged()) throw ModelChanged(model_.named().label());
  return std::make_shared<Runner>(resolved_.request, *location_);
}

Report Runner::report() const {
  const auto now = current();
  Report report = now->report;
  report.model->cache = now->loaded->cache_report();
  return report;
}

void Runner::run(const Tensors& inputs, Tensors& outputs, const backends::RunControl& control) {
  const os::InRuntime in_runtime;
  if (const Reached* settled = settled_.load(std::memory_order_acquire)) {
    try {
      settled->loaded->run(inputs, outputs, control);
    } catch (const backends::Refusal& refusal) {
      throw run_failed(*settled, refusal, inputs);
    }
  } else {
    run_unsettled(inputs, outputs, control);
  }
  // A runtime makes more of its static objects in the first run.
  if (!has_run_.load(std::memory_order_relaxed) && !has_run_.exchange(true)) os::watch_for_exit();
}

bool Runner::may_leave(const Reached& reached) const {
  return !resolved_.request.settings.expect_fingerprint &&
         reached.route.has_alternative_to(reached.loaded->group());
}

Runner::Shared Runner::current() const {
  const std::scoped_lock lock(current_mutex_);
  return current_;
}

void Runner::run_unsettled(const Tensors& inputs, Tensors& outputs,
                           const backends::RunControl& control) {
  const Tensors asked = outputs;
  const auto run_on = [&](const LoadedCandidate& loaded) {
    loaded.run(inputs, outputs = asked, control);
  };
  const auto is_on_device = [](const NamedTensor& item) { return item.tensor.on_device(); };
  for (;;) {
    const auto used = current();
    try {
      run_on(*used->loaded);
      if (hand_out(used, used)) return;
    } catch (const backends::Refusal& refusal) {
      if (control.stop != nullptr && control.stop->requested())
        throw run_failed(*used, refusal, inputs);
      if (std::ranges::any_of(inputs, is_on_device) || std::ranges::any_of(asked, is_on_device)) {
        throw run_failed(*used, refusal, inputs, "device tensors cannot move to a fallback");
      }
      if (move_on(used, refusal, inputs, run_on)) return;
    }
  }
}

// Lets a result of `next` out, unless the session has left `expected` meanwhile or may no longer
// leave it. Under `strict` the first result fixes the candidate for good.
bool Runner::hand_out(const Shared& expected, const Shared& next) {
  const std::scoped_lock lock(current_mutex_);
  if (current_ != expected || (settled_ != nullptr && next != expected)) return false;
  current_ = next;
  if (!resolved_.request.lenient || !may_leave(*next)) settled_ = next.get();
  return true;
}

// Repeats a failed run further down the chain, and moves only if it succeeds there: a run that
// fails everywhere is the input's fault. False if the run must be repeated on the current
// candidate.
bool Runner::move_on(const Shared& failed, const backends::Refusal& refusal, const Tensors& inputs,
                     const TestRun& run_on) {
  if (refusal.blames_input) throw run_failed(*failed, refusal, inputs);
  std::unique_lock one_mover(move_mutex_);
  if (current() != failed) return false;
  if (settled_ != nullptr) throw run_failed(*failed, refusal, inputs);

  Shared next;
  try {
    next = std::make_shared<const Reached>(walk_on(*failed, model_, refusal, run_on));
  } catch (const backends::Refusal&) {
    throw run_failed(*failed, refusal, inputs, "it fails on the CPU too");
  } catch (const Error& error) {
    throw run_failed(*failed, refusal, inputs, "no fallback is possible: " + error.message());
  }
  if (!hand_out(failed, next)) return false;
  one_mover.unlock();
  log_new_warnings(next->report.diagnostics);
  return true;
}

Error Runner::run_failed(const Reached& reached, const backends::Refusal& refusal,
                         const Tensors& inputs, const std::string& note) const {
  std::vector<std::string> causes{refusal.what()};
  if (!note.empty()) causes.push_back(note);
  return {ErrorCode::inference, strf("the run failed on {}", join(reached.report.active())), causes,
          signature_.disagreements(inputs)};
}

}  // namespace whereon::session
