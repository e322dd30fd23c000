// The questions that need no model.
#include <whereon/session.hpp>

#include "backends/ort/ort_backend.hpp"
#include "core/logging.hpp"
#include "os/system.hpp"
#include "plan/planner.hpp"
#include "session/ignored.hpp"
#include "session/progress.hpp"

namespace whereon {

Settings Settings::from_file(const fs::path& file) {
  return settings::read_config(file, os::home());
}

Settings layered_settings(const Settings& settings) {
  Settings layered = session::layer_over_process(settings).settings;
  layered.config.reset();
  return layered;
}

Report info(const Settings& settings) {
  session::Context context(settings);
  context.open_backend();
  Report report = context.start_report();
  for (auto& problem : backends::installation_problems(context.plan.backend, context.opened)) {
    report.diagnostics.push_back(std::move(problem));
  }
  if (const auto& error = context.opened.error) {
    const Failure failure{context.opened.reason, {error->message()}, error->hints()};
    for (const Step& step : context.plan.chain) {
      report.providers.push_back({step.name, step.blocked.value_or(failure)});
    }
    report.diagnostics.push_back(as_diagnostic(Level::error, "runtime_unavailable", *error));
    return report;
  }
  try {
    report.settings = context.backend().rehearse(context.plan.tuning);
    session::note_ignored_settings(context, report);
    session::Progress progress(context);
    const auto group = progress.next();
    progress.describe(group ? &*group : nullptr, report);
    if (!group) throw progress.nothing_left();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    report.diagnostics.push_back(as_diagnostic(Level::error, "request_would_fail", error));
  }
  log_new_warnings(report.diagnostics);
  return report;
}

Report register_providers(const OrtApiBase& runtime, OrtSessionOptions* options,
                          const Settings& settings) {
  session::Context context(settings);
  if (context.plan.backend != "ort")
    throw Error(ErrorCode::config, "session options belong to the ort backend");
  context.opener = [&](backends::Libraries libraries) {
    libraries.applications = &runtime;
    return backends::ort::open(libraries);
  };
  context.open_backend();
  if (context.opened.error) throw Error(*context.opened.error);
  session::Progress progress(context);
  const auto group = progress.next();
  if (!group) throw progress.nothing_left();
  try {
    backends::ort::register_on(context.backend(), options, *group, context.plan.cpu_allowed);
  } catch (const backends::Refusal& refusal) {
    throw Error(ErrorCode::unavailable, "the providers do not register on these options",
                {refusal.what()}, {"make new options: these may hold some of the providers now"});
  }
  Report report = context.start_report();
  report.settings.policy = "ort_defaults";
  progress.describe(&*group, report);
  log_new_warnings(report.diagnostics);
  return report;
}

Plan plan(const Settings& settings, const Host& host) {
  Plan plan = planner::make_plan(settings::resolve(session::layer_over_process(settings)), host);
  std::vector<session::Unusable> blocked;
  for (const Step& step : plan.chain) {
    if (step.blocked) blocked.push_back({step.name, *step.blocked});
  }
  if (blocked.size() == plan.chain.size()) throw session::nothing_left(plan.requested, blocked);
  return plan;
}

}  // namespace whereon
