#include <whereon/plan.hpp>

#include <array>

#include "core/json.hpp"
#include "core/text.hpp"
#include "core/type_name.hpp"

namespace whereon {

void to_json(Json& json, const Step& step) {
  json = {{"name", step.name}, {"options", step.options}};
  if (!step.blocked) return;
  json["reason"] = step.blocked->reason;
  json["detail"] = join(step.blocked->causes, "; ");
}

void to_json(Json& json, const Variant& variant) {
  json = {{"origin", variant.origin},
          {"path", variant.path},
          {"precision", precision_name(variant.precision)}};
}

void to_json(Json& json, const Plan::Candidate& candidate) {
  const bool has_profile = candidate.source == Plan::Source::tuned_settings;
  json = {{"backend", candidate.backend},
          {"providers", candidate.providers},
          {"variant", candidate.variant},
          {"settings", candidate.tuning},
          {"profile", has_profile ? Json(candidate.followed) : Json()},
          {"tuned", candidate.source == Plan::Source::tuned_form}};
}

std::string_view to_string(Variant::Origin origin) {
  return std::array{"named", "sibling", "derived"}.at(static_cast<std::size_t>(origin));
}

std::string Plan::to_json() const {
  return dump({{"schema", 1},
               {"backend", backend},
               {"accelerator_requested", requested},
               {"chain", chain},
               {"cpu_allowed", cpu_allowed},
               {"settings", tuning},
               {"candidates", candidates},
               {"diagnostics", diagnostics}});
}

}  // namespace whereon
