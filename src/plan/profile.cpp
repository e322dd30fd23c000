// What a tuning profile adds to a plan.
#include "core/json.hpp"
#include "plan/planner.hpp"
#include "providers/provider.hpp"
#include "providers/session_options.hpp"

namespace whereon::planner {
namespace {

bool is_automatic(const settings::Request& request) {
  return request.device && request.device->name == "auto";
}

Entries flattened(const Settings& settings) {
  const Json flat = Json(settings).flatten();
  Entries entries;
  for (const auto& [pointer, value] : flat.items()) {
    if (pointer.empty()) continue;
    entries[replace_all(pointer.substr(1), "/", ".")] =
        value.is_string() ? value.get<std::string>() : dump(value);
  }
  return entries;
}

// Of the settings in `all`, those that `other` has too, or those that it does not have.
Entries among(const Settings& all, const Settings& other, bool shared) {
  const Entries theirs = flattened(other);
  Entries entries = flattened(all);
  std::erase_if(entries, [&](const auto& entry) { return contains(theirs, entry) != shared; });
  return entries;
}

// Whether the option only chooses among a provider's devices.
bool selects_device(const std::string& name, const std::string& key) {
  const auto* provider = providers::find(name);
  if (provider == nullptr) return false;
  Entries aimed;
  if (provider->aim != nullptr) provider->aim(aimed, DeviceKind::gpu, std::nullopt);
  return key == provider->index_option || aimed.contains(key);
}

// Why the session's own settings rule the profile out.
std::optional<std::string> objection(const Plan& plan, const Inputs& inputs) {
  const Profile& profile = inputs.profile.value();
  const Settings& own = inputs.request.settings;
  if (inputs.request.policy.name != "auto" || (own.policy && own.policy->index() != 0))
    return strf("the policy {} is set", inputs.request.policy.name);
  const auto& backend = profile.settings.backend;
  if (backend && backend != plan.backend &&
      (own.backend || inputs.request.app || !own.session_options.empty() ||
       !own.custom_ops.empty()))
    return strf("it is for the {} backend, and this session needs {}", *backend, plan.backend);
  if (is_automatic(inputs.request)) return std::nullopt;

  // The first release did not record the provider. Without hardware, it was the CPU.
  const auto& named = profile.settings.device;
  const std::string device =
      named
          ? settings::IndexedName::parse(*named).name
          : profile.measured_on.value_or(inputs.host.detected.empty() ? "cpu" : "what auto chose");
  const auto first =
      std::ranges::find_if(plan.chain, [](const Step& step) { return !step.blocked; });
  if (first != plan.chain.end() && first->name == device) return std::nullopt;
  return strf("it is for {}, and this session asks for {}", device, plan.requested);
}

// The profile decides all that the user left unset.
std::vector<Plan::Candidate> tuned_candidates(Settings tuned, const Inputs& inputs) {
  const bool chooses_device = is_automatic(inputs.request);
  settings::Layered layered = inputs.request;
  Settings own = layered.settings;
  if (chooses_device) own.device.reset();
  own.policy.reset();
  if (own.precision == "auto") own.precision.reset();
  if (layered.by_runtime_variables.intra_threads) tuned.intra_threads.reset();
  if (layered.by_runtime_variables.inter_threads) tuned.inter_threads.reset();
  layered.settings = overlay(tuned, own);
  const auto request = settings::resolve(layered, inputs.plugin_providers);

  Plan plan = make_chain(request, inputs.host);
  std::erase_if(plan.chain, [&](const Step& step) { return step.blocked && !chooses_device; });
  if (chooses_device && plan.chain.back().name != "cpu") plan.chain.push_back({.name = "cpu"});
  if (!own.intra_threads && request.settings.intra_threads)
    plan.tuning.threads_decided_by = "profile";
  // Its precision goes with its device, and must not follow a fallback to the CPU.
  auto list = candidates_of(plan, inputs, request.precision);
  const Entries followed = among(tuned, request.settings, /*shared=*/true);
  for (Plan::Candidate& candidate : list) {
    candidate.profile = followed;
    if (candidate.providers.front().name == plan.chain.front().name) continue;
    candidate.profile->erase("device");
    // If its device does not even load, the session is better off without the profile.
    candidate.only_after_failed_run = plan.choice != Choice::automatic;
  }
  return list;
}

}  // namespace

Settings what_tune_varies(const Settings& all) {
  Settings kept{.backend = all.backend,
                .device = all.device,
                .options = all.options,
                .policy = all.policy,
                .opt_level = all.opt_level,
                .intra_threads = all.intra_threads,
                .precision = all.precision,
                .session_options = all.session_options};
  if (kept.precision == "bf16" || kept.precision == "tuned") kept.precision.reset();
  for_each_runtime_setting([](const char*, auto& to, const auto& from) { to = from; }, kept, all);
  for (auto& entry : kept.options) {
    std::erase_if(entry.second,
                  [&](const auto& option) { return !selects_device(entry.first, option.first); });
  }
  std::erase_if(kept.options, [](const auto& entry) { return entry.second.empty(); });
  std::erase_if(kept.session_options, [](const auto& entry) {
    return providers::can_change_numbers(entry.first) || mentions(entry.first, "file");
  });
  return kept;
}

Diagnostic profile_unusable(const std::string& reason) {
  return {Level::warning, "profile_unusable",
          strf("the tuning profile is not used: {}; run whereon tune again", reason)};
}

void follow_profile(Plan& plan, const Inputs& inputs) {
  if (const auto reason = inputs.profile ? objection(plan, inputs) : std::nullopt) {
    plan.diagnostics.push_back(
        {Level::info, "profile_not_followed", "the tuning profile is not used: " + *reason});
    return;
  }
  if (inputs.profile_problem) plan.diagnostics.push_back(profile_unusable(*inputs.profile_problem));
  if (!inputs.profile || inputs.profile_problem) return;
  try {
    // The first release also stored the settings that were given to `tune` for that one run.
    const Settings tuned = what_tune_varies(inputs.profile->settings);
    plan.candidates = tuned_candidates(tuned, inputs);
    for (const auto& [key, value] : among(inputs.profile->settings, tuned, /*shared=*/false)) {
      plan.diagnostics.push_back(
          {Level::warning, "setting_ignored",
           strf("the tuning profile's {} is ignored, because tune did not choose it; set it "
                "yourself, or run whereon tune again",
                key)});
    }
  } catch (const Error& error) {
    plan.diagnostics.push_back(profile_unusable(error.message()));
  }
}

}  // namespace whereon::planner
