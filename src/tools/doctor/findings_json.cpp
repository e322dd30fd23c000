#include "core/text.hpp"
#include "report/json.hpp"
#include "tools/doctor/doctor.hpp"

namespace whereon::tools::doctor {
namespace {

Json finding_json(const Finding& finding) {
  return {{"name", finding.name},
          {"works", finding.works},
          {"matters", finding.matters},
          {"reason", finding.reason},
          {"detail", finding.causes.empty() ? Json() : Json(join(finding.causes, "; "))},
          {"hint", finding.hints.empty() ? Json() : Json(join(finding.hints, "; "))},
          {"device", device_json(finding.device)},
          {"nodes", finding.nodes ? Json(finding.nodes->first) : Json()},
          {"difference", finding.difference}};
}

}  // namespace

std::string Findings::to_json() const {
  Json list = Json::array();
  for (const Finding& finding : accelerators) list.push_back(finding_json(finding));
  Json others = Json::array();
  for (const auto& [finding, library] : other_backends) {
    others.push_back(finding_json(finding));
    others.back()["runtime"] = runtime_json(library);
  }
  return dump({{"schema", 1},
               {"whereon_version", version()},
               {"host", Json::parse(host.to_json())},
               {"backend", backend},
               {backend, runtime_json(runtime)},
               {"ort", nullptr},  // always there; the first of two equal keys counts
               {"rejected_libraries", rejected_json(rejected_libraries)},
               {"accelerator_requested", requested},
               {"planned_settings", settings_json(tuning)},
               {"model", model},
               {"accelerators", list},
               {"other_backends", others},
               {"diagnostics", diagnostics_json(diagnostics)},
               {"request_works", request_works}});
}

}  // namespace whereon::tools::doctor
