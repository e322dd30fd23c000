// What the records of `tune` add to a plan.
#include "core/json.hpp"
#include "core/text.hpp"
#include "plan/planner.hpp"
#include "providers/provider.hpp"

namespace whereon::planner {
namespace {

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

// Whether the option only chooses among a provider's devices.
bool selects_device(const std::string& name, const std::string& key) {
  const auto* provider = providers::find(name);
  if (provider == nullptr) return false;
  Entries aimed;
  if (provider->aim != nullptr) provider->aim(aimed, DeviceKind::gpu, std::nullopt);
  return key == provider->index_option || aimed.contains(key);
}

// The earliest records do not name the provider. Without hardware, it was the CPU.
std::string provider_of(const Tuned& record, const Host& host) {
  if (const auto& named = record.settings.device) return settings::IndexedName::parse(*named).name;
  return record.measured_on.value_or(host.detected.empty() ? "cpu" : "what auto chose");
}

// Why the session's own settings rule the record out. Only a form, which the user has asked for,
// may choose the backend or pass over a provider whose hardware is not there.
std::optional<std::string> objection(const Tuned& record, const Plan& plan, const Inputs& inputs) {
  const settings::Request& request = inputs.request;
  const Settings& own = request.settings;
  if (!record.form && (request.policy.name != "auto" || (own.policy && own.policy->index() != 0)))
    return strf("the policy {} is set", request.policy.name);
  const auto& backend = record.settings.backend;
  if (backend && backend != plan.backend && (own.backend || !record.form))
    return strf("it is for the {} backend, and this session asks for {}", *backend, plan.backend);

  const std::string provider = provider_of(record, inputs.host);
  const auto first = std::ranges::find_if(plan.chain, [&](const Step& step) {
    return !step.blocked && (step.detected || step.name == "cpu" || !record.form);
  });
  if (plan.choice == Choice::automatic || plan.chain.front().name == provider ||
      (first != plan.chain.end() && first->name == provider))
    return std::nullopt;
  return strf("it is for {}, and this session asks for {}", provider, plan.requested);
}

// The record decides all that the user left unset.
settings::Request request_under(const Tuned& record, const Plan& plan, const Inputs& inputs) {
  settings::Layered layered = inputs.request;
  Settings found = what_tune_varies(record.settings);
  if (layered.by_runtime_variables.intra_threads) found.intra_threads.reset();
  if (layered.by_runtime_variables.inter_threads) found.inter_threads.reset();
  Settings own = layered.settings;
  if (plan.choice == Choice::automatic) own.device.reset();
  if (record.form) {
    const std::string provider = provider_of(record, inputs.host);
    if (plan.choice == Choice::automatic || provider == "cpu")
      own = overlay(own, {.device = provider});
    own.precision = record.settings.precision == "bf16" ? "bf16" : "auto";
    own.fallback = "strict";
  } else {
    own.policy.reset();
    if (own.precision == "auto") own.precision.reset();
  }
  layered.settings = overlay(found, own);
  return settle(settings::resolve(layered, inputs.plugin_providers), inputs.host);
}

// A form runs where its accuracy was measured, or not at all. Settings go no further down the
// chain than where they were measured.
std::vector<Plan::Candidate> candidates_from(const Tuned& record, const Plan& plan, Inputs inputs) {
  const settings::Request request = request_under(record, plan, inputs);
  Plan own = make_chain(request, inputs.host);
  if (!inputs.request.settings.intra_threads && request.settings.intra_threads)
    own.tuning.threads_decided_by = "profile";
  if (record.model && record.model->problem) throw Error(ErrorCode::config, *record.model->problem);
  if (record.model) inputs.variants = {*record.model};
  auto list = candidates_of(own, inputs, request.precision);

  const auto is_elsewhere = [provider = provider_of(record, inputs.host)](const auto& each) {
    return each.providers.front().name != provider;
  };
  if (record.form) std::erase_if(list, is_elsewhere);
  while (!std::ranges::all_of(list, is_elsewhere) && is_elsewhere(list.back())) list.pop_back();
  if (list.empty()) throw Error(ErrorCode::config, "its provider is not in the chain");

  const Entries in_force = flattened(request.settings);
  Entries followed = flattened(what_tune_varies(record.settings));
  std::erase_if(followed, [&](const auto& entry) { return !contains(in_force, entry); });
  for (Plan::Candidate& candidate : list) {
    candidate.source = record.form ? Plan::Source::tuned_form : Plan::Source::tuned_settings;
    candidate.followed = followed;
    candidate.batching = request.settings.batching;
  }
  return list;
}

// None if that cannot be used either.
std::vector<Plan::Candidate> second_choice_of(const Tuned& record, const Plan& plan,
                                              const Inputs& inputs) try {
  const auto& second = record.second_choice;
  if (!second || objection(*second, plan, inputs)) return {};
  auto list = candidates_from(*second, plan, inputs);
  for (Plan::Candidate& candidate : list) {
    candidate.is_second_choice = true;
    candidate.warnings.push_back({Level::warning, "tuned_second_choice",
                                  strf("the second choice, {}, runs in place of {}",
                                       second->form->form, record.form->form)});
  }
  return list;
} catch (const Error&) {
  return {};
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
                .batching = all.batching};
  if (kept.precision == "bf16" || kept.precision == "tuned") kept.precision.reset();
  for_each_runtime_setting([](const char*, auto& to, const auto& from) { to = from; }, kept, all);
  for (auto& entry : kept.options) {
    std::erase_if(entry.second,
                  [&](const auto& option) { return !selects_device(entry.first, option.first); });
  }
  std::erase_if(kept.options, [](const auto& entry) { return entry.second.empty(); });
  return kept;
}

Diagnostic record_unusable(Plan::Source source, const std::string& reason) {
  if (source == Plan::Source::tuned_form) {
    return {Level::warning, "tuned_unusable", "the tuned form is not used: " + reason};
  }
  return {Level::warning, "profile_unusable",
          strf("the tuning profile is not used: {}; run whereon tune again", reason)};
}

std::vector<Plan::Candidate> follow_record(Plan::Source source, Plan& plan, const Inputs& inputs) {
  const bool is_form = source == Plan::Source::tuned_form;
  auto [record, problem] = is_form ? inputs.tuned_form : inputs.tuned_settings;
  if (record && record->form && record->form->accuracy.empty()) {
    plan.diagnostics.push_back(
        {Level::info, "tuned_as_named",
         strf("tune found nothing faster that {}, so the model runs as it is named",
              record->form->accept.empty() ? "was accepted"
                                           : "meets " + join(record->form->accept))});
    return {};
  }
  std::vector<Plan::Candidate> list;
  try {
    if (record) problem = objection(*record, plan, inputs);
    if (record && !problem) list = candidates_from(*record, plan, inputs);
    if (record && problem && !is_form) {
      plan.diagnostics.push_back(
          {Level::info, "profile_not_followed", "the tuning profile is not used: " + *problem});
      return {};
    }
  } catch (const Error& error) {
    problem = error.causes().empty() ? error.message() : error.causes().front();
  }
  if (record) append(list, second_choice_of(*record, plan, inputs));
  if (problem && is_form && list.empty() && !inputs.request.lenient)
    throw backend_refused(inputs.request, {ErrorCode::unavailable, *problem});
  if (problem) plan.diagnostics.push_back(record_unusable(source, *problem));
  return list;
}

}  // namespace whereon::planner
