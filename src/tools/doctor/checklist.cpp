#include "tools/doctor/trial.hpp"

#include "registry/backends.hpp"

namespace whereon::tools::doctor {
namespace {

ProviderChoice choice_for(const std::string& name, const Plan& plan, const Settings& given) {
  ProviderChoice choice(name,
                        given.options.contains(name) ? given.options.at(name) : whereon::Options());
  if (const auto step = std::ranges::find(plan.chain, name, &Step::name);
      step != plan.chain.end()) {
    if (step->index) choice.name = strf("{}:{}", name, *step->index);
    for (const auto& [key, value] : step->options) choice.options[key] = value;
  }
  std::erase_if(choice.options,
                [](const auto& option) { return mentions(lower(option.first), "cache"); });
  return choice;
}

}  // namespace

Plan plan_to_examine(const Settings& settings, const Host& host) try {
  return plan(settings, host);
} catch (const Error& error) {
  if (error.code() != ErrorCode::unavailable) throw;
  Plan lenient = plan(overlay(settings, {.fallback = "lenient"}), host);
  lenient.chain.pop_back();
  return lenient;
}

std::vector<std::string> providers_to_try(const Plan& plan, std::vector<std::string> offered) {
  auto more = accelerator_names();
  for (const Step& step : plan.chain) more.push_back(step.name);
  for (const auto& name : more) {
    if (!contains(offered, name)) offered.push_back(name);
  }
  std::erase_if(offered,
                [&](const auto& name) { return !backends::named(plan.backend).drives(name); });
  std::ranges::stable_partition(offered, [](const auto& name) { return name != "cpu"; });
  return offered;
}

Settings settings_to_try(const std::vector<std::string>& names, const Plan& plan,
                         const Settings& given) {
  Settings settings = given;
  settings.device.reset();
  settings.options.clear();
  expect_nothing(settings);
  settings.fallback = "lenient";
  settings.providers = {"cpu"};
  for (const auto& name : names) {
    if (name != "cpu")
      settings.providers.insert(settings.providers.end() - 1, choice_for(name, plan, given));
  }
  return settings;
}

}  // namespace whereon::tools::doctor
