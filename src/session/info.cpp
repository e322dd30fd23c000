// The questions that open no session.
#include <whereon/session.hpp>

#include "core/logging.hpp"
#include "core/text.hpp"
#include "os/system.hpp"
#include "session/reporting.hpp"

namespace whereon {
namespace {

Plan unless_all_is_blocked(Plan plan) {
  std::vector<ProviderReport> blocked;
  for (const Step& step : plan.chain) {
    if (step.blocked) blocked.push_back({step.name, step.blocked});
  }
  if (blocked.size() == plan.chain.size()) throw session::nothing_left(plan.requested, blocked);
  return plan;
}

Report without_runtime(const session::Resolved& resolved) {
  const Error& error = resolved.opened.error.value();
  Report report =
      session::start_report(resolved, resolved.plan.candidates.front(), resolved.opened);
  for (const Step& step : resolved.plan.chain) {
    report.providers.push_back(
        {step.name, step.blocked.value_or(
                        Failure{Reason::missing_library, {error.message()}, error.hints()})});
  }
  report.diagnostics.push_back(as_diagnostic(Level::error, "runtime_unavailable", error));
  return report;
}

Report with_runtime(const session::Resolved& resolved) {
  session::Route route(resolved, session::Route::first_of(resolved.plan.candidates));
  Report report = route.report(nullptr);
  try {
    const AppliedSettings applied = route.backend().check_tuning(route.tuning());
    const auto group = route.next();
    report = route.report(group ? &*group : nullptr);
    report.settings = applied;
    session::note_ignored_settings(route, report);
    if (!group) throw session::nothing_left(resolved.plan.requested, route.failures());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    report.diagnostics.push_back(as_diagnostic(Level::error, "request_would_fail", error));
  }
  return report;
}

Report report_on(const settings::Request& request) {
  const auto resolved = session::resolve(request, nullptr);
  Report report = resolved.opened.error ? without_runtime(resolved) : with_runtime(resolved);
  if (const auto problems = backends::named(report.backend).installation_problems)
    std::ranges::move(problems(resolved.opened),
                      std::inserter(report.diagnostics, report.diagnostics.begin()));
  return report;
}

// Where bf16 cannot be had, the report is of what there is in its place.
Report report_on_bf16(const settings::Request& request) {
  Diagnostic why;
  try {
    Report report = report_on(request);
    const auto error = std::ranges::find(report.diagnostics, Level::error, &Diagnostic::level);
    if (!request.lenient || error == report.diagnostics.end()) return report;
    why = planner::backend_left(request, Error(ErrorCode::unavailable, error->message));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    why = as_diagnostic(Level::error, "request_would_fail", error);
  }
  Report report = report_on(planner::as_plain(request));
  report.diagnostics.push_back(why);
  return report;
}

// Layering these again, as a session does, changes nothing.
Settings settled(const Settings& given, const session::Model& model) {
  Settings layered = session::layer_over_process(given, model).settings;
  layered.config.reset();
  // The variables are in them already, but for the file that the caller's has replaced.
  if (given.config && !trim(os::env("WHEREON_CONFIG").value_or("")).empty())
    layered.ignore_environment = true;
  return layered;
}

}  // namespace

Settings Settings::from_file(const fs::path& file) {
  return settings::read_config(file, os::home());
}

Settings layered_settings(const Settings& settings) { return settled(settings, {}); }

Settings layered_settings_for(const fs::path& model, const Settings& settings) {
  return settled(settings, model);
}

Report info(const Settings& settings) {
  const auto request = session::request_for(settings);
  Report report =
      request.precision == settings::Precision::bf16 ? report_on_bf16(request) : report_on(request);
  if (report.runtime) log_new_warnings(report.diagnostics);
  return report;
}

Plan plan(const Settings& settings, const Host& host) {
  const auto request = planner::settle(session::request_for(settings), host);
  return unless_all_is_blocked(planner::make_plan({request, host}));
}

Plan plan_for(const fs::path& model, const Settings& settings, const Host& host) {
  const auto request = session::request_for(settings, model);
  const auto forms = session::variants_of(model, request, &host);
  return unless_all_is_blocked(session::resolve(request, &forms, {}, host).plan);
}

}  // namespace whereon
