#include "session/record.hpp"

#include "providers/provider.hpp"
#include "session/ignored.hpp"
#include "session/share.hpp"

namespace whereon::session {
namespace {

template <class Keep>
std::string entries_text(const Entries& entries, Keep keep) {
  std::vector<std::string> kept;
  for (const auto& [key, value] : entries) {
    if (keep(key)) kept.push_back(strf("{}={}", key, value));
  }
  return kept.empty() ? "" : strf(" ({})", join(kept));
}

std::string provider_text(const ProviderReport& active) {
  const auto* provider = providers::find(active.name);
  return active.name + entries_text(active.options, [&](const std::string& key) {
           if (provider == nullptr) return true;
           // An index stands in for a device whose model is unknown.
           if (key == provider->index_option && !active.device.name) return true;
           return !contains(provider->neutral_options, key);
         });
}

std::string device_text(const ProviderReport& active, const Host& host) {
  const Device& device = active.device;
  const std::string name = device.name.value_or("an unknown device");
  if (device.kind != DeviceKind::cpu) return device.tf32 == true ? name + " with TF32" : name;
  // CPUs of one instruction set run the same kernels, whatever their name.
  const std::string cpu = strf("{} with {}", host.arch, join(host.cpus.instruction_set, " "));
  return device.software == true ? strf("{} on {}", name, cpu) : cpu;
}

// An entry counts unless it is known to be about threads, paths or logging.
bool can_change_numbers(const std::string& session_option) {
  const Names neutral{"spin", "thread_affinities", "_path", "_file_name", "log_", "record_"};
  return std::ranges::none_of(neutral, [&](auto part) { return mentions(session_option, part); });
}

FingerprintParts parts_of(const Report& report, const ModelReport& model, const Context& context) {
  std::vector<std::string> providers;
  std::vector<std::string> devices;
  for (const auto& provider : report.providers) {
    if (provider.failure) continue;
    providers.push_back(provider_text(provider));
    devices.push_back(device_text(provider, context.host));
  }
  return {.model = model.digest,
          .runtime = strf("{} {}", report.backend, context.backend().runtime().version_string),
          .providers = join(providers),
          .device = join(devices),
          .precision = model.precision.value_or("none"),
          .optimisation =
              optimisation_text(report.settings.opt_level, report.settings.session_options)};
}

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

// A fallback leaves the profile's device, and its precision with it.
std::optional<ProfileReport> profile_in_force(const Context& context, const Report& report,
                                              const ModelInfo& loaded) {
  auto profile = context.profile;
  if (!profile) return profile;
  if (report.accelerator_registered() != context.plan.chain.front().name)
    profile->settings.erase("device");
  std::erase_if(profile->settings, [&](const auto& entry) {
    return entry.first == "precision" && entry.second != loaded.precision();
  });
  return profile;
}

}  // namespace

std::string optimisation_text(const std::optional<std::string>& level, const Entries& entries) {
  return level.value_or("all") + entries_text(entries, can_change_numbers);  // all is the default
}

Record make_record(const Context& context, const Weights& weights, const Progress& progress,
                   const Loaded& loaded) {
  Report report = context.start_report();
  progress.describe(&loaded.group(), report);
  report.settings = loaded.engine().settings();
  note_ignored_settings(context, report);
  const bool runs_on_cpu =
      std::ranges::all_of(report.providers, [](const ProviderReport& provider) {
        return provider.failure || provider.device.kind == DeviceKind::cpu;
      });
  weights.describe(loaded.file(), loaded.group(), runs_on_cpu, report.diagnostics);

  const ModelInfo& file = loaded.file().info();
  ModelReport model{.path = file.path,
                    .digest = loaded.digest(),
                    .size_bytes = file.size_bytes,
                    .precision = file.precision(),
                    .placement = in_order_of(report.active(), loaded.engine().placement()),
                    .profile = profile_in_force(context, report, file)};
  const auto& notes = loaded.cache_diagnostics();
  report.diagnostics.insert(report.diagnostics.end(), notes.begin(), notes.end());
  if (auto warning = model.placement ? judge_share(*model.placement) : std::nullopt) {
    report.diagnostics.push_back(std::move(*warning));
  }
  for (const auto& output : weights.named().info().outputs) {
    model.outputs.push_back(declared_output(output));
  }
  FingerprintParts parts = parts_of(report, model, context);
  model.fingerprint = fingerprint(parts);
  report.model = std::move(model);
  return {std::move(report), std::move(parts)};
}

}  // namespace whereon::session
