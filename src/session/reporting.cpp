#include "session/reporting.hpp"

#include "core/tuning_fields.hpp"
#include "core/type_name.hpp"
#include "model/numerics.hpp"
#include "os/process.hpp"
#include "providers/provider.hpp"
#include "providers/session_options.hpp"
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

// Only where every provider that took nodes is known to keep to the model's types.
std::optional<std::string> compute_type(const Report& report, const ModelInfo& file) {
  const DType lowest = model::lowest_floating_type(file);
  const bool is_half = lowest == DType::float16 || lowest == DType::bfloat16;
  const auto& placement = report.model->placement;
  bool uses_tf32 = false;
  bool has_accelerator = false;
  for (const ProviderReport& each : report.providers) {
    if (each.failure ||
        (placement &&
         std::ranges::find(*placement, each.name, &ProviderNodes::provider) == placement->end()))
      continue;
    const auto* provider = providers::find(each.name);
    if (provider == nullptr || !provider->keeps_types) return std::nullopt;
    if (each.name == "cuda" && !each.device.tf32 && lowest == DType::float32) return std::nullopt;
    uses_tf32 = uses_tf32 || each.device.tf32 == true;
    has_accelerator = has_accelerator || each.name != "cpu";
  }
  // A CPU widens some half-precision operators and not others, and does not say which.
  if ((is_half && !has_accelerator) ||
      providers::is_on(report.settings.session_options, providers::kArmBf16))
    return std::nullopt;
  return lowest == DType::float32 && uses_tf32 ? "tf32" : precision_name(lowest);
}

void warn_of_numbers(Report& report, const LoadedCandidate& loaded, const Resolved& resolved) {
  const auto warn = [&](const char* code, std::string message) {
    report.diagnostics.push_back({Level::warning, code, std::move(message)});
  };
  const model::ModelFile& file = loaded.file();
  const bool runs_on_cpu = std::ranges::all_of(report.providers, [](const ProviderReport& each) {
    return each.failure || each.device.kind == DeviceKind::cpu;
  });
  if (runs_on_cpu && model::precision_of(file.info()) == DType::float16)
    warn("fp16_on_cpu", variants::weights_text(file) +
                            " and runs on the CPU, where fp32 weights are usually faster");
  const AppliedSettings& settings = report.settings;
  const bool is_exact = providers::is_on(settings.session_options, providers::kExactQuantised) &&
                        settings.opt_level != "none" && settings.opt_level != "basic";
  if (backends::is_default(report.backend) && report.accelerator_registered() == "cpu" &&
      !is_exact && model::can_saturate(file, resolved.host)) {
    warn("int8_saturation", strf("this CPU has no VNNI, so sums over the model's 8-bit weights can "
                                 "saturate and give wrong numbers; "
                                 "set the session option {}=1, or quantise with reduce_range",
                                 providers::kExactQuantised));
  }
  if (report.model->numerics->batch_dependent &&
      (resolved.request.settings.expect_fingerprint || resolved.expected)) {
    warn("batch_dependent",
         "the model is dynamically quantised, so a row's result depends on the rest of "
         "its batch, even under the same fingerprint");
  }
}

void tell_of_lower_precision(Report& report, const Resolved& resolved) {
  if (!backends::is_default(report.backend) || report.model->precision.value_or("fp32") != "fp32")
    return;
  const bool insists = resolved.request.precision == settings::Precision::fp32;
  for (const ProviderReport& each : report.providers) {
    const auto* provider = each.failure ? nullptr : providers::find(each.name);
    if (provider == nullptr || provider->lowers_to == nullptr) continue;
    const std::string_view type = provider->lowers_to(each.options);
    if (type.empty()) continue;
    report.diagnostics.push_back(
        {insists ? Level::warning : Level::info, "lower_precision",
         strf("{} may compute in {} on this device and under these options{}", each.name, type,
              insists ? ", although precision is fp32" : "")});
  }
}

void warn_of_siblings(Report& report, const Resolved& resolved) {
  const int threads = report.settings.intra_threads.value_or(1);
  if (threads == 1 || resolved.request.settings.workers || resolved.request.web_concurrency ||
      contains(Names{"setting", "variable"}, report.settings.threads_decided_by.value_or("")))
    return;
  const int workers = 1 + os::sibling_workers(report.runtime.value().library);
  if (workers == 1 || workers * threads <= resolved.host.cpus.allowed) return;
  report.diagnostics.push_back(
      {Level::warning, "oversubscribed",
       strf(
           "this is one of at least {} workers, and takes {} threads on {}; to share the CPUs, set "
           "workers or WEB_CONCURRENCY to the number of workers",
           workers, threads,
           count_of(static_cast<std::size_t>(resolved.host.cpus.allowed), "CPU"))});
}

void tell_of_record(Report& report, const Plan::Candidate& candidate, const Resolved& resolved) {
  ModelReport& model = report.model.value();
  if (candidate.source == Plan::Source::tuned_settings) {
    const Tuned& record = resolved.tuned_settings.record.value();
    model.profile = {record.aim, record.file, candidate.followed};
    std::erase_if(model.profile->settings, [&](const auto& entry) {
      return entry.first == "precision" && entry.second != model.precision;
    });
  }
  if (candidate.source != Plan::Source::tuned_form) return;
  const Tuned& first = resolved.tuned_form.record.value();
  const TunedReport& form =
      model.tuned.emplace((candidate.is_second_choice ? *first.second_choice : first).form.value());
  if (!form.runtime ||
      (form.runtime == tuned::runtime_text(report) && form.cpu == resolved.host.cpus.name))
    return;
  report.diagnostics.push_back(
      {Level::info, "tuned_elsewhere",
       strf("the form's accuracy was measured with {} on {}; to check it here, run whereon verify "
            "--precision tuned --accept",
            *form.runtime, form.cpu.value_or("an unknown CPU"))});
}

void add_fingerprint(Report& report, const std::vector<std::string>& unseen,
                     const Resolved& resolved) {
  const auto& expected = resolved.request.settings.expect_fingerprint;
  if (unseen.empty()) {
    report.model->fingerprint = fingerprint(report, resolved.host);
    if (expected) expect_fingerprint(report, resolved.host, *expected);
    return;
  }
  if (expected) {
    throw Error(ErrorCode::mismatch, "whereon cannot tell this session's fingerprint", unseen,
                {"remove that cause, or use expect_outputs in place of expect_fingerprint"});
  }
  report.diagnostics.push_back(
      {Level::info, "fingerprint_unknown", "there is no fingerprint: " + join(unseen, "; ")});
}

}  // namespace

void note_ignored_settings(const Route& route, Report& report) {
  if (backends::is_default(report.backend) && route.tuning().shared_threads == true &&
      report.settings.shared_threads != true) {
    report.diagnostics.push_back(
        {Level::warning, "setting_ignored",
         "this session has threads of its own, since it has no shared pool to use; set "
         "shared_threads before anything else in the process starts ONNX Runtime"});
  }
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
  if (planned.session_options != report.settings.session_options)
    ignored.emplace_back("session_options");
  if (!given.plugins.empty()) ignored.emplace_back("plugins");
  if (!given.custom_ops.empty()) ignored.emplace_back("custom_ops");
  if (given.cache == "write" && !backends::named(report.backend).saves_optimised)
    ignored.emplace_back("cache=write");
  for (const auto& entry : given.options) {
    const std::string& provider = entry.first;
    const auto reached_the_cpu = [&](const auto& option) {
      return report.settings.session_options.contains(provider + "." + option.first);
    };
    if (provider != "cpu" && route.candidates_for({{provider}}).empty() &&
        !std::ranges::all_of(entry.second, reached_the_cpu))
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
                  .placement = in_order_of(report.active(), loaded.model().placement),
                  .numerics = file.numerics(),
                  .influences = loaded.influences().known});
  model.numerics->compute = backends::named(report.backend).tells_compute
                                ? loaded.model().compute
                                : compute_type(report, file);
  model.numerics->variant = to_string(candidate.variant.value().origin);
  for (const auto& output : loaded.declared().outputs)
    model.outputs.push_back(declared_output(output));
  tell_of_record(report, candidate, resolved);

  note_ignored_settings(route, report);
  warn_of_numbers(report, loaded, resolved);
  tell_of_lower_precision(report, resolved);
  warn_of_siblings(report, resolved);
  append(report.diagnostics, loaded.model().diagnostics);
  append(report.diagnostics, candidate.warnings);
  append(report.diagnostics, loaded.cache_diagnostics());
  if (auto warning = model.placement ? placement_warning(*model.placement) : std::nullopt)
    report.diagnostics.push_back(std::move(*warning));

  add_fingerprint(report, loaded.influences().unseen, resolved);
  return report;
}

}  // namespace whereon::session
