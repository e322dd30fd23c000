#include "session/reporting.hpp"

#include "core/tuning_fields.hpp"
#include "report/fingerprint.hpp"

namespace whereon::session {
namespace {

OutputReport declared_output(const ValueInfo& value) {
  OutputReport output{value.name, value.type};
  if (value.shape) {
    auto& shape = output.shape.emplace();
    for (const auto& dimension : *value.shape) shape.push_back(dimension.size);
  }
  return output;
}

std::optional<Placement> in_order_of(const std::vector<std::string>& active,
                                     std::optional<Placement> placement) {
  if (placement) {
    std::ranges::stable_sort(*placement, {}, [&](const ProviderNodes& share) {
      return std::ranges::find(active, share.provider) - active.begin();
    });
  }
  return placement;
}

}  // namespace

void note_ignored_settings(const Route& route, Report& report) {
  if (!backends::named(report.backend).tuned_by) return;
  const Resolved& resolved = route.resolved();
  const Settings& given = resolved.request.settings;
  const Tuning& planned = route.tuning();
  std::vector<std::string> ignored;
  // The default policy sets only the threads, which every backend chooses as it can.
  const auto check = [&](const char* key, const auto& wanted, const auto& actual) {
    if (wanted && wanted != actual) ignored.push_back(strf("{}={}", key, *wanted));
  };
  check("opt_level", planned.opt_level, report.settings.opt_level);
  if (planned.policy != "auto" || given.intra_threads || planned.threads_decided_by == "profile")
    check("intra_threads", planned.intra_threads, report.settings.intra_threads);
  for_each_runtime_setting(check, planned, report.settings);
  check("shrink_arena", planned.shrink_arena, report.settings.shrink_arena);
  if (!planned.session_options.empty()) ignored.emplace_back("session_options");
  if (!given.plugins.empty()) ignored.emplace_back("plugins");
  if (given.cache == "write") ignored.emplace_back("cache=write");
  for (const auto& [provider, options] : given.options) {
    if (provider != "cpu" && route.candidates_for({{provider}}).empty())
      ignored.push_back("the options of " + provider);
  }
  if (ignored.empty()) return;
  report.diagnostics.push_back({Level::warning, "setting_ignored",
                                strf("the {} backend ignores {}", report.backend, join(ignored))});
}

Report make_report(const Route& route, const LoadedCandidate& loaded) {
  const Resolved& resolved = route.resolved();
  const Plan::Candidate& candidate = loaded.candidate();
  const ModelInfo& file = loaded.file().info();
  Report report = route.report(&loaded.group());
  report.settings = loaded.model().applied;
  ModelReport& model = report.model.emplace(
      ModelReport{.path = file.path,
                  .digest = loaded.digest(),
                  .size_bytes = file.size_bytes,
                  .precision = file.precision(),
                  .placement = in_order_of(report.active(), loaded.model().placement)});
  for (const auto& output : loaded.declared().outputs)
    model.outputs.push_back(declared_output(output));
  if (candidate.profile) {
    model.profile = {resolved.profile->aim, resolved.profile->file, *candidate.profile};
    std::erase_if(model.profile->settings, [&](const auto& entry) {
      return entry.first == "precision" && entry.second != model.precision;
    });
  }

  note_ignored_settings(route, report);
  const bool runs_on_cpu = std::ranges::all_of(report.providers, [](const ProviderReport& each) {
    return each.failure || each.device.kind == DeviceKind::cpu;
  });
  if (runs_on_cpu && model::precision_of(file) == DType::float16) {
    report.diagnostics.push_back(
        {Level::warning, "fp16_on_cpu",
         variants::weights_text(loaded.file()) +
             " and runs on the CPU, where fp32 weights are usually faster"});
  }
  append(report.diagnostics, candidate.warnings);
  append(report.diagnostics, loaded.cache_diagnostics());
  if (auto warning = model.placement ? placement_warning(*model.placement) : std::nullopt)
    report.diagnostics.push_back(std::move(*warning));

  model.fingerprint = fingerprint(report, resolved.host);
  if (const auto& expected = resolved.request.settings.expect_fingerprint)
    expect_fingerprint(report, resolved.host, *expected);
  return report;
}

}  // namespace whereon::session
