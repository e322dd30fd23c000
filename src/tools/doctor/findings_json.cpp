#include "core/json.hpp"
#include "core/text.hpp"
#include "tools/doctor/doctor.hpp"

namespace whereon::tools::doctor {
namespace {

// The parts that a report has too are written by the report, so that they read the same.
Json device_json(const Device& device) {
  return Json::parse(Report{.backend = "ort", .providers = {{.device = device}}}.to_json())
      .at("providers")
      .at(0)
      .at("device");
}

Json finding_json(const Finding& finding) {
  return {{"name", finding.name},
          {"works", finding.works},
          {"matters", finding.matters},
          {"reason", or_null(finding.reason)},
          {"detail", finding.causes.empty() ? Json() : Json(join(finding.causes, "; "))},
          {"hint", finding.hints.empty() ? Json() : Json(join(finding.hints, "; "))},
          {"device", device_json(finding.device)},
          {"nodes", finding.nodes ? Json(finding.nodes->first) : Json()},
          {"difference", or_null(finding.difference)}};
}

}  // namespace

std::string Findings::to_json() const {
  const Json report = Json::parse(
      Report{.backend = backend, .runtime = runtime, .rejected_libraries = rejected_libraries}
          .to_json());
  Json list = Json::array();
  for (const Finding& finding : accelerators) list.push_back(finding_json(finding));
  Json others = Json::array();
  for (const auto& [finding, library] : other_backends) {
    others.push_back(finding_json(finding));
    others.back()["runtime"] =
        Json::parse(Report{.backend = "ort", .runtime = library}.to_json()).at("ort");
  }
  return dump({{"schema", 1},
               {"whereon_version", version()},
               {"host", Json::parse(host.to_json())},
               {"backend", backend},
               {"ort", report.at("ort")},
               {backend, report.at(backend)},
               {"rejected_libraries", report.at("rejected_libraries")},
               {"accelerator_requested", requested},
               {"planned_settings", settings_json(tuning)},
               {"model", model ? Json(utf8(*model)) : Json()},
               {"accelerators", list},
               {"other_backends", others},
               {"diagnostics", diagnostics_json(diagnostics)},
               {"request_works", request_works}});
}

}  // namespace whereon::tools::doctor
