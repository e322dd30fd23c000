#include <whereon/plan.hpp>

#include <array>

#include "core/json.hpp"
#include "core/text.hpp"
#include "core/type_name.hpp"

namespace whereon {
namespace {

Json steps_json(const std::vector<Step>& steps) {
  Json list = Json::array();
  for (const Step& step : steps) {
    list.push_back({{"name", step.name}, {"options", step.options}});
    if (!step.blocked) continue;
    list.back()["reason"] = to_string(step.blocked->reason);
    list.back()["detail"] = join(step.blocked->causes, "; ");
  }
  return list;
}

Json variant_json(const Variant& variant) {
  return {{"origin", to_string(variant.origin)},
          {"path", variant.path},
          {"precision", precision_name(variant.precision)}};
}

}  // namespace

std::string_view to_string(Variant::Origin origin) {
  return std::array{"named", "sibling", "optimised"}.at(static_cast<std::size_t>(origin));
}

std::string Plan::to_json() const {
  Json list = Json::array();
  for (const Candidate& each : candidates) {
    list.push_back({{"backend", each.backend},
                    {"providers", steps_json(each.providers)},
                    {"variant", each.variant ? variant_json(*each.variant) : Json()},
                    {"settings", settings_json(each.tuning)},
                    {"profile", each.profile},
                    {"only_after_failed_run", each.only_after_failed_run}});
  }
  return dump({{"schema", 1},
               {"backend", backend},
               {"accelerator_requested", requested},
               {"chain", steps_json(chain)},
               {"cpu_allowed", cpu_allowed},
               {"settings", settings_json(tuning)},
               {"candidates", list},
               {"diagnostics", diagnostics_json(diagnostics)}});
}

}  // namespace whereon
