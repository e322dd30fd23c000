#include "session/runner.hpp"

#include "core/logging.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace whereon::session {
namespace {

struct NoOutline : Error {
  NoOutline() : Error(ErrorCode::unavailable, "no outline can describe the model to the program") {}
};

}  // namespace

std::shared_ptr<Runner> Runner::open(const settings::Layered& layered, const NamedModel& model,
                                     const Embedding& embedding) {
  embedding.meter->name_model(model);
  settings::Request request = request_for(layered);
  for (int tries_left = 2;;) {
    try {
      const auto settled = planner::settle(request, Host::current());
      return std::make_shared<Runner>(settled, variants_of(model, settled), embedding);
    } catch (const NoOutline& error) {
      request.app.value().needs_default = error.message();
    } catch (const model::ModelChanged&) {  // a deployment, or `tune`, has just swapped the files
      if (tries_left-- == 0) throw;
    }
  }
}

Runner::Runner(const settings::Request& request, variants::Variants model,
               const Embedding& embedding)
    : model_(std::move(model)),
      resolved_(resolve(request, &model_, embedding.opener)),
      signature_(model_.named().info()),
      embedding_(embedding) {
  const os::InRuntime in_runtime;
  const bool lacks_outline = embedding.make_outline &&
                             !backends::is_default(resolved_.plan.candidates.front().backend) &&
                             !embedding.make_outline(model_.named().info());
  current_ = std::make_shared<const Reached>(walk(resolved_, model_));
  if (lacks_outline && current_->loaded->model().handle == nullptr) throw NoOutline();
  mask_ = batching::find_mask(model_.named(), current_->loaded->batching().proof());
  if (mask_) meter().count_tokens(0, 0);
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
  if (auto why = now->loaded->batching().diagnostic())
    report.diagnostics.push_back(std::move(*why));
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
  meter().note(now);
}

void Runner::close() {
  const std::scoped_lock one_mover(move_mutex_);
  if (!current()) return;
  last_report_ = report();
  std::unique_lock lock(current_mutex_);
  Shared loaded = std::exchange(current_, nullptr);
  settled_ = nullptr;
  lock.unlock();
  if (forks_ != os::forks() || os::is_exiting()) {
    os::abandon(std::move(spare_));
    return os::abandon(std::move(loaded));
  }
  loaded.reset();
  spare_.reset();
  model_.release();
  os::release_free_memory();
}

Runner::Shared Runner::current() const {
  const std::scoped_lock lock(current_mutex_);
  return current_;
}

}  // namespace whereon::session
