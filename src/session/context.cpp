#include "session/context.hpp"

#include "os/system.hpp"
#include "plan/planner.hpp"

namespace whereon::session {

settings::Layered layer_over_process(const Settings& given) {
  return settings::layer(given, {.variables = os::env_starting_with(settings::kEnvPrefix),
                                 .home = os::home(),
                                 .path_separator = os::layout().path_separator});
}

Context::Context(const Settings& given)
    : layered(layer_over_process(given)),
      request(settings::resolve(layered)),
      host(Host::current()),
      plan(planner::make_plan(request, host)) {}

void Context::open_backend() {
  const Settings& settings = request.settings;
  backends::Libraries libraries{plan.backend == "tract"    ? settings.tract_library
                                : plan.backend == "candle" ? settings.candle_library
                                                           : settings.ort_library};
  if (plan.requested != "cpu" || plan.choice == Choice::chain)
    libraries.plugins = request.settings.plugins;
  opened = opener ? opener(libraries) : backends::open(plan.backend, libraries);
  if (opened.backend && !libraries.plugins.empty()) plan_again();  // only now can names be judged
}

void Context::plan_again() {
  request = settings::resolve(layered, backend().plugin_providers());
  plan = planner::make_plan(request, host);
}

void Context::forgo_profile(const std::string& reason) {
  may_follow_profile = false;
  const Diagnostic warning{
      Level::warning, "profile_unusable",
      strf("the tuning profile is not used: {}; run whereon tune again", reason)};
  layered.diagnostics.push_back(warning);
  plan.diagnostics.push_back(warning);
}

Report Context::start_report() const {
  Report report{.os = host.os,
                .arch = host.arch,
                .backend = plan.backend,
                .accelerator_requested = plan.requested,
                .rejected_libraries = opened.rejected,
                .settings = {.policy = plan.tuning.policy},
                .diagnostics = plan.diagnostics};
  report.diagnostics.insert(report.diagnostics.end(), opened.diagnostics.begin(),
                            opened.diagnostics.end());
  if (opened.backend) {
    report.runtime = backend().runtime();
    for (const auto& [library, source, reason] : opened.rejected) {
      report.diagnostics.push_back(
          {Level::warning, "runtime_passed_over",
           strf("the runtime {} ({}) was passed over: {}", utf8(library), source, reason)});
    }
  }
  return report;
}

}  // namespace whereon::session
