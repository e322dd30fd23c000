// The questions that need no model.
#include <whereon/session.hpp>

#include "core/logging.hpp"
#include "plan/planner.hpp"
#include "session/progress.hpp"

namespace whereon {
namespace {

void note_error(Report& report, std::string code, const Error& error) {
  std::vector<std::string> pieces{error.message()};
  pieces.insert(pieces.end(), error.causes().begin(), error.causes().end());
  for (const auto& hint : error.hints()) pieces.push_back("hint: " + hint);
  report.diagnostics.push_back({Level::error, std::move(code), join(pieces, "; ")});
}

}  // namespace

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
    note_error(report, "runtime_unavailable", *error);
    return report;
  }
  try {
    report.settings = context.backend().rehearse(context.plan.tuning);
    session::Progress progress(context);
    const auto group = progress.next();
    progress.describe(group ? &*group : nullptr, report);
    if (!group) throw progress.nothing_left();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    note_error(report, "request_would_fail", error);
  }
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
