#include "session/runner.hpp"

#include "core/logging.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "session/advice.hpp"

namespace whereon::session {
namespace {

std::string described(const Tensors& inputs) {
  constexpr std::size_t kMostListed = 20;
  std::vector<std::string> items;
  for (const auto& [name, tensor] : inputs) {
    if (items.size() == kMostListed)
      return strf("{} and {} more", join(items), inputs.size() - kMostListed);
    items.push_back(strf("{} as {}", quote(name), tensor.describe()));
  }
  return join(items);
}

}  // namespace

std::shared_ptr<Runner> Runner::open(const settings::Request& request, const fs::path& model,
                                     const Embedding& embedding) {
  // A deployment may swap the files just now; the next try reads the new ones.
  for (int tries_left = 2;; --tries_left) {
    try {
      return std::make_shared<Runner>(
          request, variants_of(model::locate(model), request, embedding.opener != nullptr),
          embedding);
    } catch (const model::ModelChanged&) {
      if (tries_left == 0) throw;
    }
  }
}

std::shared_ptr<Runner> Runner::open(const settings::Request& request, const ModelBytes& model,
                                     const Embedding& embedding) {
  return std::make_shared<Runner>(request, variants_of(model, request, embedding.opener != nullptr),
                                  embedding);
}

Runner::Runner(const settings::Request& request, variants::Variants model,
               const Embedding& embedding)
    : model_(std::move(model)),
      resolved_(resolve(request, &model_, embedding.opener)),
      signature_(model_.named().info()),
      embedding_(embedding) {
  const os::InRuntime in_runtime;
  if (embedding.before_other_backend &&
      !backends::is_default(resolved_.plan.candidates.front().backend))
    embedding.before_other_backend(model_.named().info());
  current_ = std::make_shared<const Reached>(walk(resolved_, model_));
  if (!may_leave(*current_)) settled_ = current_.get();
  if (!model_.named().info().path && !embedding.keeps_bytes && !model_.named().is_rewritten()) {
    can_load_again_ = may_leave(*current_);
    if (can_load_again_) model_.own_bytes();
  }
  if (os::name() != "windows" && !current_->loaded->model().survives_fork) model_.hold_files();
  announce("opened on");
  if (const auto& folder = request.settings.record)
    recorder_ = recording::Recorder::start(*folder, model_.named());
  os::watch_for_exit();
}

std::shared_ptr<Runner> Runner::after_fork(const std::shared_ptr<Runner>& inherited) {
  const Runner& parent = *inherited;
  if (parent.meter().is_closed()) return inherited;
  const backends::LoadedModel& model = parent.current_->loaded->model();
  if (model.survives_fork && !model.is_locked()) {
    parent.announce("inherited on");
    return inherited;
  }
  if (!parent.can_load_again_) {
    throw Error(ErrorCode::unavailable,
                "this session was opened from bytes and cannot be used after fork", {},
                {"open it again in the child, or open the model by its path"});
  }
  return std::make_shared<Runner>(parent.resolved_.request, parent.model_.as_opened(),
                                  parent.embedding_);
}

Report Runner::report() const {
  const auto now = current();
  if (!now) return last_report_;
  Report report = now->report;
  report.model->cache = now->loaded->cache_report();
  if (forks_ != os::forks() && report.settings.intra_threads != 1) {
    report.settings.intra_threads = 1;
    report.settings.threads_decided_by = "fork";
    report.diagnostics.push_back({Level::info, "threads_lost_in_fork",
                                  "this process shares its parent's weights but not its threads, "
                                  "so each run uses one thread; for more, "
                                  "open the session after the fork"});
  }
  return report;
}

void Runner::announce(std::string_view event) const {
  const Report now = report();
  const ModelReport& model = now.model.value();
  log_new_warnings(now.diagnostics);
  log(Level::info,
      strf("{} {} {}; {}; {} {}; fingerprint {}", model_.named().label(), event, join(now.active()),
           model.numerics.value().describe(model.precision).value_or("no weights"), now.backend,
           now.runtime.value().version_string,
           model.fingerprint.empty() ? "unknown" : model.fingerprint));
  if (embedding_.on_change) embedding_.on_change(now);
}

void Runner::note_move() const {
  meter().count_move();
  announce("moved to");
}

void Runner::close() {
  const std::scoped_lock one_mover(move_mutex_);
  if (!current()) return;
  last_report_ = report();
  std::unique_lock lock(current_mutex_);
  Shared loaded = std::exchange(current_, nullptr);
  settled_ = nullptr;
  lock.unlock();
  if (forks_ != os::forks() || os::is_exiting()) return os::abandon(std::move(loaded));
  loaded.reset();
  model_.release();
  os::release_free_memory();
}

void* Runner::hand_over() {
  LoadedCandidate& loaded = *current()->loaded;
  loaded.store_engines_at_exit();
  return loaded.model().handle;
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
  if (recorder_ && !inputs.empty()) {
    if (const auto ticket = recorder_->draw()) recorder_->keep(*ticket, inputs);
  }
  // A runtime makes more of its static objects in the first run.
  if (!has_run_.load(std::memory_order_relaxed) && !has_run_.exchange(true)) os::watch_for_exit();
}

void Runner::run_on_default(const std::string& why) {
  const os::InRuntime in_runtime;
  const Error reason(ErrorCode::unavailable, why);
  Tensors none;
  std::unique_lock one_mover(move_mutex_);
  const Shared now = current();
  if (backends::is_default(now->route.backend_name())) {
    one_mover.unlock();
    return run({}, none, {});
  }
  if (!may_leave(*now)) throw planner::backend_refused(resolved_.request, reason);
  const auto run_on = [&](const LoadedCandidate& loaded) {
    if (!backends::is_default(loaded.candidate().backend)) throw Error(reason);
    loaded.run({}, none, {});
  };
  try {
    if (!hand_out(now,
                  std::make_shared<const Reached>(walk_past(now->route, model_, reason, run_on))))
      return;
  } catch (const backends::Refusal& refusal) {
    throw run_failed(*now, refusal, {});
  }
  one_mover.unlock();
  note_move();
}

bool Runner::may_leave(const Reached& reached) const {
  return !resolved_.request.settings.expect_fingerprint &&
         (reached.route.is_stand_in() || reached.route.has_alternative_to(reached.loaded->group()));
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
    } catch (const Error& error) {
      if (!used->route.is_stand_in()) throw;
      if (move_on(used, backends::Refusal(error.message()), inputs, run_on)) return;
    }
  }
}

// Lets a result of `next` out, unless the session has left `expected` meanwhile or may no longer
// leave it. Under `strict` the first result fixes the candidate for good, unless that is a
// stand-in, which must never refuse what the named backend would compute.
bool Runner::hand_out(const Shared& expected, const Shared& next) {
  const std::scoped_lock lock(current_mutex_);
  if (current_ != expected || (settled_ != nullptr && next != expected)) return false;
  current_ = next;
  if (!may_leave(*next) || (!resolved_.request.lenient && !next->route.is_stand_in()))
    settled_ = next.get();
  return true;
}

// Repeats a failed run further down the chain, and moves only if it succeeds there: a run that
// fails everywhere is the input's fault. False if the run must be repeated on the current
// candidate.
bool Runner::move_on(const Shared& failed, const backends::Refusal& refusal, const Tensors& inputs,
                     const TestRun& run_on) {
  if (refusal.blames_input && !failed->route.is_stand_in())
    throw run_failed(*failed, refusal, inputs);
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
  note_move();
  return true;
}

Error Runner::run_failed(const Reached& reached, const backends::Refusal& refusal,
                         const Tensors& inputs, const std::string& note) const {
  std::vector<std::string> causes{refusal.what()};
  if (!note.empty()) causes.push_back(note);
  if (!inputs.empty()) causes.push_back("the run was given " + described(inputs));
  std::string message = strf("the run failed on {}", join(reached.report.active()));
  auto hints = signature_.disagreements(inputs);
  if (const auto shortage = shortage_in(refusal.what())) {
    message += strf(": {}", shortage->what);
    hints.emplace_back(shortage->hint);
  }
  const Error failure(ErrorCode::inference, message, causes, hints);
  // Where nothing points to the input or the machine, fp32 may well work.
  const bool blames_precision = reached.route.tuning().precision && !may_leave(reached) &&
                                !refusal.blames_input && hints.empty();
  return blames_precision ? planner::backend_refused(resolved_.request, failure) : failure;
}

}  // namespace whereon::session
