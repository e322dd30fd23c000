#include "core/text.hpp"
#include "report/json.hpp"
#include "tools/doctor/doctor.hpp"

namespace whereon::tools::doctor {

void to_json(Json& json, const Finding& finding) {
  json = {{"name", finding.name},
          {"works", finding.works},
          {"matters", finding.matters},
          {"reason", finding.reason},
          {"detail", finding.causes.empty() ? Json() : Json(join(finding.causes, "; "))},
          {"hint", finding.hints.empty() ? Json() : Json(join(finding.hints, "; "))},
          {"device", finding.device},
          {"nodes", finding.nodes ? Json(finding.nodes->first) : Json()},
          {"difference", finding.difference}};
}

void to_json(Json& json, const OtherBackend& other) {
  json = other.finding;
  json["runtime"] = other.runtime;
}

WHEREON_JSON_FIELDS(Check, provider, check, passed, detail)

std::string Findings::to_json() const {
  Json left_out = not_checked;
  for (Json& each : left_out) each.erase("passed");
  return dump({{"schema", 1},
               {"whereon_version", version()},
               {"host", host},
               {"backend", plan.backend},
               {plan.backend, runtime},
               {"ort", nullptr},  // always there; the first of two equal keys counts
               {"rejected_libraries", rejected_libraries},
               {"accelerator_requested", plan.requested},
               {"planned_settings", plan.tuning},
               {"model", model},
               {"accelerators", accelerators},
               {"other_backends", other_backends},
               {"instructions", {{"bf16", bf16_instructions}, {"int8", int8_instructions}}},
               {"bf16", bf16},
               {"checks", checks},
               {"not_checked", left_out},
               {"diagnostics", diagnostics},
               {"request_works", request_works}});
}

}  // namespace whereon::tools::doctor
