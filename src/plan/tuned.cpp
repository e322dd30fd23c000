// What `precision=tuned` adds to a plan.
#include "core/text.hpp"
#include "plan/planner.hpp"

namespace whereon::planner {
namespace {

// The accuracy was measured in one place, so the form runs there or not at all.
std::vector<Plan::Candidate> where_it_was_measured(const Plan& plan, Inputs inputs) {
  const Profile& tuned = inputs.tuned.value();
  const Settings found = what_tune_varies(tuned.settings);
  const std::string device = tuned.measured_on.value_or("cpu");
  const auto first = std::ranges::find_if(plan.chain, [](const Step& step) {
    return !step.blocked && (step.detected || step.name == "cpu");
  });
  if (plan.choice != Choice::automatic && plan.chain.front().name != device &&
      (first == plan.chain.end() || first->name != device)) {
    throw Error(ErrorCode::config,
                strf("it is for {}, and this session asks for {}", device, plan.requested));
  }

  Settings own = inputs.request.settings;
  if (own.backend && own.backend != found.backend) {
    throw Error(ErrorCode::config, strf("it is for the {} backend, and this session asks for {}",
                                        found.backend.value_or("default"), *own.backend));
  }
  if (plan.choice == Choice::automatic || device == "cpu") {
    own.providers.clear();
    own.device = device;
  }
  own.precision = tuned.settings.precision == "bf16" ? "bf16" : "auto";
  own.fallback = "strict";
  settings::Layered layered = inputs.request;
  layered.settings = overlay(found, own);
  inputs.request = settle(settings::resolve(layered, inputs.plugin_providers), inputs.host);

  const bool has_own_file = std::ranges::any_of(inputs.variants, &Variant::is_tuned);
  std::erase_if(inputs.variants, [&](const auto& each) { return each.is_tuned != has_own_file; });
  Plan own_plan = make_chain(inputs.request, inputs.host);
  if (!own.intra_threads && found.intra_threads) own_plan.tuning.threads_decided_by = "profile";
  auto list = candidates_of(own_plan, inputs, settings::Precision::fp32);
  std::erase_if(list, [&](const auto& each) { return each.providers.front().name != device; });
  for (Plan::Candidate& candidate : list) candidate.is_tuned = true;
  return list;
}

}  // namespace

Diagnostic tuned_unusable(const std::string& reason) {
  return {Level::warning, "tuned_unusable",
          "the tuned form is not used, and the model runs as it is named: " + reason};
}

std::vector<Plan::Candidate> follow_tuned(Plan& plan, const Inputs& inputs) {
  if (inputs.nothing_was_faster) plan.diagnostics.push_back(*inputs.nothing_was_faster);
  std::optional<std::string> problem = inputs.tuned_problem;
  try {
    if (inputs.tuned) return where_it_was_measured(plan, inputs);
  } catch (const Error& error) {
    problem = error.causes().empty() ? error.message() : error.causes().front();
  }
  if (!problem) return {};
  if (!inputs.request.lenient)
    throw backend_refused(inputs.request, {ErrorCode::unavailable, *problem});
  plan.diagnostics.push_back(tuned_unusable(*problem));
  return {};
}

}  // namespace whereon::planner
