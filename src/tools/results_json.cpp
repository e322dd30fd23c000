// The results of bench, profile, verify, tune and derive.
#include <cmath>
#include <span>

#include <whereon/profile.hpp>
#include <whereon/tune.hpp>

#include "report/json.hpp"

namespace whereon {

std::string_view to_string(Verdict verdict) {
  return std::array{"no_difference", "better", "worse"}.at(static_cast<std::size_t>(verdict));
}

WHEREON_JSON_FIELDS(Case, label, shapes, made_up)
WHEREON_JSON_FIELDS(Ratio, median, low, high, noise, verdict)
WHEREON_JSON_FIELDS(Tolerance, relative, absolute)
WHEREON_JSON_FIELDS(LeftLayer, name, op, reason)
WHEREON_JSON_FIELDS(TimeShare, name, op, provider, seconds, share, calls)
WHEREON_JSON_FIELDS(TuneTrial, name, outcome, detail, cost, report, accuracy, error_ratio, left,
                    cases)

void to_json(Json& json, const BenchRow& row) {
  json = {{"name", row.name},
          {"case", row.case_index},
          {"control", row.is_control},
          {"error", row.error},
          {"outputs_differ", row.outputs_differ},
          {"load", row.load},
          {"first_run", row.first_run},
          {"runs", row.runs},
          {"p50", row.p50},
          {"p90", row.p90},
          {"p99", row.p99},
          {"throughput", row.throughput},
          {"cpu", row.cpu},
          {"peak_bytes", row.peak_bytes},
          {"retained_bytes", row.retained_bytes},
          {"ratios",
           {{"p50", row.p50_ratio},
            {"throughput", row.throughput_ratio},
            {"load", row.load_ratio},
            {"peak_bytes", row.peak_ratio},
            {"retained_bytes", row.retained_ratio}}},
          {"report", row.report}};
}

void to_json(Json& json, const TimeBreakdown& row) {
  json = {{"name", row.name},
          {"runs", row.timeline.runs},
          {"seconds", row.seconds},
          {"providers", row.providers},
          {"copies", row.copies},
          {"ops", row.ops},
          {"nodes", row.nodes},
          {"diagnostics", row.diagnostics},
          {"report", row.timeline.report}};
  // A sum of nodes names only what they have in common.
  for (const char* sums : {"providers", "copies", "ops"}) {
    for (Json& each : json[sums]) each.erase("name");
  }
  for (Json& each : json["providers"]) each.erase("op");
}

void to_json(Json& json, const OutputCheck& check) {
  json = {{"name", check.name},
          {"case", check.case_index},
          {"passed", !check.problem},
          {"problem", check.problem},
          {"informative", check.is_informative},
          {"first_failed_run", check.first_failed_run},
          {"absolute_error", check.absolute_error},
          {"relative_error", check.relative_error},
          {"elementwise_error", check.elementwise_error},
          {"cosine", check.cosine},
          {"nans", check.nans},
          {"infinities", check.infinities}};
}

std::string Benchmark::to_json() const {
  return dump({{"schema", 1}, {"model", model}, {"cases", cases}, {"rows", rows}});
}

std::string TimeProfile::to_json() const {
  Json json = {{"schema", 1}, {"model", model}, {"cases", cases}};
  json.update(Json(rows.at(0)));
  Json& compared = json["compared"] = Json::array();
  for (const TimeBreakdown& row : std::span(rows).subspan(1)) compared.push_back(row);
  return dump(json);
}

std::string TimeProfile::to_trace() const {
  Json events = Json::array();
  int process = 0;
  const auto microseconds = [](double seconds) { return std::llround(seconds * 1e6); };
  for (const TimeBreakdown& row : rows) {
    const std::string note = row.timeline.is_averaged ? " (each node's mean time)" : "";
    events.push_back({{"ph", "M"},
                      {"name", "process_name"},
                      {"pid", ++process},
                      {"args", {{"name", row.name + note}}}});
    for (const auto& [name, op, provider, start, seconds, thread] : row.timeline.spans) {
      events.push_back({{"ph", "X"},
                        {"name", op},
                        {"cat", provider},
                        {"ts", microseconds(start)},
                        {"dur", microseconds(start + seconds) - microseconds(start)},
                        {"pid", process},
                        {"tid", thread != 0 ? thread : process},
                        {"args", {{"node", name}, {"provider", provider}}}});
    }
  }
  return Json{{"traceEvents", std::move(events)}}.dump(-1, ' ', true,
                                                       Json::error_handler_t::replace);
}

std::string Verification::to_json() const {
  const auto error = failure();
  Json json = {{"schema", 1},
               {"passed", !error},
               {"runs", runs},
               {"tolerance", tolerance},
               {"cases", cases},
               {"outputs", outputs},
               {"accept", accept},
               {"accuracy", accuracy},
               {"diagnostics", diagnostics},
               {"report", report},
               {"reference", reference},
               {"saved", saved}};
  if (error) json["error"] = *error;
  return dump(json);
}

std::string TuneResult::to_json() const {
  Json json = {{"schema", 1},
               {"finished", !unfinished},
               {"model", model},
               {"aim", profile.aim},
               {"accept", accept},
               {"accept_command", accept_command},
               {"share", share},
               {"settings", profile.settings},
               {"profile", profile.file.empty() ? Json() : Json(utf8(profile.file))},
               {"cost", cost},
               {"seconds", seconds},
               {"cases", cases},
               {"trials", trials},
               {"diagnostics", diagnostics},
               {"report", report}};
  if (failure) json["error"] = *failure;
  return dump(json);
}

std::string TunedRecording::to_json() const {
  Json errors = Json::array();
  for (const auto& [model, error] : skipped) errors.push_back({{"model", model}, {"error", error}});
  Json json = {{"schema", 1}, {"models", models}, {"skipped", errors}};
  if (const auto error = failure()) json["error"] = *error;
  return dump(json);
}

std::string Derivation::to_json() const {
  return dump({{"schema", 1},
               {"file", file},
               {"precision", precision},
               {"converted", converted},
               {"left", left},
               {"accept", accept},
               {"cases", cases},
               {"accuracy", accuracy},
               {"diagnostics", diagnostics}});
}

}  // namespace whereon
