// The application's own sessions. They take the walk that any hosted runtime takes.
#include <whereon/own_session.hpp>

#include "backends/ort/own_backend.hpp"
#include "backends/ort/tuning.hpp"
#include "core/logging.hpp"
#include "session/reporting.hpp"
#include "session/runner.hpp"

namespace whereon {
namespace {

using backends::ort::GivenOptions;
using backends::ort::OwnRuntime;

settings::Request request_on(const GivenOptions& given, settings::Request request) {
  settings::Layered layered = std::move(request);
  Settings& own = layered.settings;
  layered.app = {given.settings, std::nullopt, /*keeps_session=*/true};
  if (own.intra_threads) layered.app->settings.intra_threads.reset();
  if (given.replaces_weights) layered.app->needs_default = "the options replace weights";
  const auto offer = [](auto& setting, const auto& value) { setting = setting ? setting : value; };
  offer(own.opt_level, given.settings.opt_level);
  offer(own.intra_threads, given.settings.intra_threads);
  offer(own.inter_threads, given.settings.inter_threads);
  offer(own.cpu_arena, given.settings.cpu_arena);
  if (given.settings.shared_threads) own.shared_threads = true;  // which cannot be undone
  own.session_options.merge(Entries(given.settings.session_options));
  own.session_options.erase(backends::ort::kNoCpuFallback);
  return settings::resolve(layered);
}

// whereon sees none of the runs, which these are about.
void warn_of_run_settings(settings::Request& request) {
  const auto warn = [&](std::string_view what) {
    request.diagnostics.push_back({Level::warning, "setting_ignored",
                                   strf("{} has no effect on a session of your own", what)});
  };
  if (std::exchange(request.settings.record, {})) warn("record");
  if (std::exchange(request.settings.batching, "off").value_or("off") != "off") warn("batching");
  if (std::exchange(request.settings.merge_runs, {}) == true) warn("merge_runs");
  if (request.policy.shrink_arena == true) warn("shrinking the arena after each run");
}

template <class Model>
OwnSession open_own(const OrtApiBase& runtime, const Model& model,
                    const variants::ModelSource& source, const SessionMaker& maker,
                    const Settings& settings) {
  if (!maker.make_options) throw Error(ErrorCode::config, "make_options is not set");
  auto request = session::request_for(settings, model);
  const auto own = std::make_shared<OwnRuntime>(runtime, session::libraries_for("ort", request));
  request.app.emplace();
  const GivenOptions& given = own->use(maker, variants::Variants(source, request).named());
  request = request_on(given, std::move(request));
  warn_of_run_settings(request);
  const auto runner = session::Runner::open(
      request, model,
      {.opener = [own](const backends::Libraries& libraries) { return own->open(libraries); },
       .keeps_bytes = true,
       .is_in_status = false});
  Report report = runner->report();
  return {own->keep(runner->hand_over()), std::move(report)};
}

void check_needs_no_model(settings::Request& request) {
  const Settings& asked = request.settings;
  const std::vector<std::string> way_out{"let whereon load the model, with open_own_session"};
  if (!backends::is_default(request.backend))
    throw Error(ErrorCode::config, "session options need the ort backend");
  if (request.precision == settings::Precision::bf16)
    throw Error(ErrorCode::config, "bf16 cannot be set on options alone", {}, way_out);
  if (asked.expect_fingerprint || asked.expect_outputs) {
    throw Error(ErrorCode::config,
                strf("{} cannot be checked on options alone",
                     asked.expect_fingerprint ? "expect_fingerprint" : "expect_outputs"),
                {}, way_out);
  }
  std::vector<std::string> ignored;
  if (asked.precision == "fp16" || asked.precision == "tuned")
    ignored.push_back("precision=" + *asked.precision);
  if (asked.fp16_model) ignored.emplace_back("fp16_model");
  if (asked.cache == "write") ignored.emplace_back("cache=write");
  if (!asked.models.empty()) ignored.emplace_back("models");
  if (ignored.empty()) return;
  request.diagnostics.push_back(
      {Level::warning, "setting_ignored",
       strf("options alone cannot follow {}; {}", join(ignored), way_out.front())});
}

// Providers that were there already come first, and whereon knows only their names.
void add_given_providers(Report& report, const GivenOptions& given) {
  if (!given.providers) {
    std::erase_if(report.providers, [](const ProviderReport& each) { return !each.failure; });
    report.diagnostics.push_back({Level::warning, "providers_unknown",
                                  "the options may already have providers, so whereon cannot say "
                                  "which will be active: " +
                                      join(given.influences.unseen, "; ")});
    return;
  }
  if (given.forbids_the_cpu)
    std::erase_if(report.providers, [](const ProviderReport& each) { return each.name == "cpu"; });
  auto at = report.providers.begin();
  for (const std::string& name : *given.providers) {
    at = std::next(report.providers.insert(at, {name}));
    report.diagnostics.push_back({Level::warning, "provider_on_options",
                                  strf("the options already had {}, which comes first", name)});
  }
}

}  // namespace

OwnSession open_own_session(const OrtApiBase& runtime, const fs::path& model,
                            const SessionMaker& maker, const Settings& settings) {
  return open_own(runtime, model, model::locate(model), maker, settings);
}

OwnSession open_own_session(const OrtApiBase& runtime, const ModelBytes& model,
                            const SessionMaker& maker, const Settings& settings) {
  return open_own(runtime, model, model, maker, settings);
}

Report register_providers(const OrtApiBase& runtime, OrtSessionOptions* options,
                          const Settings& settings) {
  auto request = session::request_for(settings);
  check_needs_no_model(request);
  const OwnRuntime own(runtime, session::libraries_for("ort", request));
  const GivenOptions given = own.read(options);
  request = request_on(given, std::move(request));
  warn_of_run_settings(request);
  const auto resolved = session::resolve(
      request, nullptr, [&](const backends::Libraries& libraries) { return own.open(libraries); });
  session::Route route(resolved, resolved.plan.candidates);
  const auto group = route.next();
  if (!group) throw session::nothing_left(resolved.plan.requested, route.failures());
  Report report = route.report(&*group);
  auto [applied, sent] = OwnRuntime::apply(route.backend(), options, given, *group, route.tuning(),
                                           resolved.plan.cpu_allowed);
  report.settings = std::move(applied);
  for (Step& step : sent)
    std::ranges::find(report.providers, step.name, &ProviderReport::name)->options = step.options;
  add_given_providers(report, given);
  session::note_ignored_settings(route, report);
  log_new_warnings(report.diagnostics);
  return report;
}

void link_runtime(const OrtApiBase& runtime) { backends::ort::set_linked_runtime(runtime); }

}  // namespace whereon
