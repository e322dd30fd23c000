#include <whereon/plan.hpp>

#include "core/json.hpp"
#include "core/text.hpp"

namespace whereon {

std::string Plan::to_json() const {
  Json steps = Json::array();
  for (const Step& step : chain) {
    Json entry = {{"name", step.name}, {"options", step.options}};
    if (step.blocked) {
      entry["reason"] = to_string(step.blocked->reason);
      entry["detail"] = join(step.blocked->causes, "; ");
    }
    steps.push_back(std::move(entry));
  }
  return dump({{"schema", 1},
               {"backend", backend},
               {"accelerator_requested", requested},
               {"chain", steps},
               {"cpu_allowed", cpu_allowed},
               {"settings", settings_json(tuning)},
               {"diagnostics", diagnostics_json(diagnostics)}});
}

}  // namespace whereon
