#include <span>

#include "plan/planner.hpp"
#include "providers/provider.hpp"
#include "registry/backends.hpp"

namespace whereon::planner {
namespace {

using Candidates = std::vector<Plan::Candidate>;
using settings::Precision;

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
  const auto add = [&](const Variant& file) { list.emplace_back(candidate).variant = file; };
  const auto half = variants.begin() + 1;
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

}  // namespace

// `first_precision` overrules what `precision=auto` would choose on the chain's first provider.
std::vector<Plan::Candidate> candidates_of(const Plan& plan, const Inputs& inputs,
                                           Precision first_precision) {
  Candidates list;
  for (std::size_t i = 0; i < plan.chain.size(); ++i) {
    const auto* provider = providers::find(plan.chain[i].name);
    const bool prefers_fp16 =
        i == 0 && first_precision != Precision::automatic
            ? first_precision == Precision::fp16 && plan.chain[i].name != "cpu"
            : provider != nullptr && provider->prefers_fp16;
    add_variants(list,
                 {plan.backend, led_by(plan, i), {}, plan.tuning, inputs.request.settings.batching},
                 inputs, prefers_fp16);
  }
  return list;
}

Plan make_plan(const Inputs& inputs) {
  const auto& offered = inputs.plugin_providers;  // only with these can every name be judged
  Plan plan = make_chain(offered ? settings::resolve(inputs.request, offered) : inputs.request,
                         inputs.host);
  const settings::Request& request = inputs.request;
  plan.candidates = follow_record(Plan::Source::tuned_form, plan, inputs);
  if (plan.candidates.empty() || request.lenient) {
    append(plan.candidates, follow_record(Plan::Source::tuned_settings, plan, inputs));
    append(plan.candidates, candidates_of(plan, inputs, Precision::automatic));
  }
  if (request.lenient && (request.precision == Precision::bf16 ||
                          (request.app && !backends::is_default(request.backend)))) {
    append(plan.candidates,
           candidates_of(make_chain(as_plain(request), inputs.host), inputs, Precision::automatic));
  }
  return plan;
}

}  // namespace whereon::planner
