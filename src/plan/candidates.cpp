#include <span>

#include "core/json.hpp"
#include "plan/planner.hpp"
#include "providers/provider.hpp"
#include "registry/backends.hpp"

namespace whereon::planner {
namespace {

using Candidates = std::vector<Plan::Candidate>;
using settings::Precision;
using enum Variant::Origin;

// The providers that are active together when the chain's step `first` leads them.
std::vector<Step> led_by(const Plan& plan, std::size_t first) {
  std::vector<Step> steps{plan.chain[first]};
  for (const Step& step : std::span(plan.chain).subspan(first + 1)) {
    if (plan.choice != Choice::chain && !step.joins_previous) break;
    steps.push_back(step);
  }
  if (plan.cpu_allowed && steps.back().name != "cpu") steps.push_back({.name = "cpu"});
  return steps;
}

// Adds `candidate` once for each of the model's forms that is worth trying on it, the best first.
void add_variants(Candidates& list, Plan::Candidate candidate, const Inputs& inputs,
                  bool prefers_fp16) {
  const auto& variants = inputs.variants;
  if (variants.empty()) return list.push_back(std::move(candidate));
  const std::string& provider = candidate.providers.front().name;
  const auto add = [&](const Variant& file) {
    for (const Variant& copy : variants) {
      if (copy.origin == optimised && copy.path == file.path && provider == "cpu" &&
          backends::named(candidate.backend).saves_optimised) {
        list.emplace_back(candidate).variant = copy;
        break;
      }
    }
    list.emplace_back(candidate).variant = file;
  };
  const auto half = std::ranges::find(variants, sibling, &Variant::origin);
  const bool insists = inputs.request.precision == Precision::fp16;
  if (half != variants.end() && (insists || prefers_fp16)) {
    if (!half->problem) add(*half);
    if (insists) return;
    const std::string why =
        half->problem.value_or(strf("{} fails on {}", utf8(*half->path), provider));
    candidate.warnings = {
        {Level::warning, "fp16_unusable", "the fp16 weights are not used: " + why}};
  }
  add(variants.front());
}

// `first_precision` overrules what `precision=auto` would choose on the chain's first provider.
Candidates candidates_of(const Plan& plan, const Inputs& inputs,
                         Precision first_precision = Precision::automatic) {
  Candidates list;
  for (std::size_t i = 0; i < plan.chain.size(); ++i) {
    const auto* provider = providers::find(plan.chain[i].name);
    const bool prefers_fp16 =
        i == 0 && first_precision != Precision::automatic
            ? first_precision == Precision::fp16 && plan.chain[i].name != "cpu"
            : provider != nullptr && provider->prefers_fp16;
    add_variants(list, {plan.backend, led_by(plan, i), {}, plan.tuning}, inputs, prefers_fp16);
  }
  return list;
}

// The profile's settings that `merged` still has.
Entries in_force(const Settings& tuned, const Settings& merged) {
  const Json theirs = Json(merged).flatten();
  const Json ours = Json(tuned).flatten();
  Entries entries;
  for (const auto& [pointer, value] : ours.items()) {
    if (pointer.empty() || theirs.value(pointer, Json()) != value) continue;
    entries[replace_all(pointer.substr(1), "/", ".")] =
        value.is_string() ? value.get<std::string>() : dump(value);
  }
  return entries;
}

// The profile decides all that the user left unset.
Candidates candidates_of(const Profile& profile, const Inputs& inputs) {
  Settings own = inputs.request.settings;
  const auto& backend = profile.settings.backend;
  if (backend && backend != inputs.request.backend && (own.backend || inputs.backend_is_fixed))
    return {};  // it was measured on another backend than the one that the user insists on
  own.device.reset();
  own.policy.reset();
  if (own.precision == "auto") own.precision.reset();
  const auto request =
      settings::resolve({overlay(profile.settings, own), {}}, inputs.plugin_providers);

  Plan plan = make_chain(request, inputs.host);
  if (plan.chain.back().name != "cpu") plan.chain.push_back({.name = "cpu"});
  if (!own.intra_threads && request.settings.intra_threads)
    plan.tuning.threads_decided_by = "profile";
  // Its precision goes with its device, and must not follow a fallback to the CPU.
  Candidates list = candidates_of(plan, inputs, request.precision);
  const Entries followed = in_force(profile.settings, request.settings);
  for (Plan::Candidate& candidate : list) {
    candidate.profile = followed;
    if (candidate.providers.front().name == plan.chain.front().name) continue;
    candidate.profile->erase("device");
    // If its device does not even load, the session is better off with what `auto` reaches.
    candidate.only_after_failed_run = plan.choice == Choice::by_name;
  }
  return list;
}

}  // namespace

bool follows_profile(const settings::Request& request) {
  const auto& policy = request.settings.policy;
  return request.device && request.device->name == "auto" &&
         (!policy || (policy->index() == 0 && std::get<0>(*policy) == "auto"));
}

Diagnostic profile_unusable(const std::string& reason) {
  return {Level::warning, "profile_unusable",
          strf("the tuning profile is not used: {}; run whereon tune again", reason)};
}

Plan make_plan(const Inputs& inputs) {
  const auto& offered = inputs.plugin_providers;  // only with these can every name be judged
  Plan plan = make_chain(offered ? settings::resolve(inputs.request, offered) : inputs.request,
                         inputs.host);
  if (inputs.profile_problem) plan.diagnostics.push_back(profile_unusable(*inputs.profile_problem));
  try {
    if (inputs.profile && follows_profile(inputs.request))
      plan.candidates = candidates_of(*inputs.profile, inputs);
  } catch (const Error& error) {
    plan.diagnostics.push_back(profile_unusable(error.message()));
  }
  std::ranges::move(candidates_of(plan, inputs), std::back_inserter(plan.candidates));
  return plan;
}

}  // namespace whereon::planner
