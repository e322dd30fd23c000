// For programs that call ONNX Runtime themselves.
#include "capi/support.hpp"
#include "core/logging.hpp"
#include "table/sessions.hpp"

using namespace whereon;
using namespace whereon::capi;

const OrtApiBase* whereon_ort_api_base(const OrtApiBase* runtime, const char* settings) try {
  return &table::stand_in_for(*given(runtime, "runtime"),
                              [json = std::string(settings != nullptr ? settings : "")] {
                                return read_settings(json.c_str());
                              });
} catch (const std::exception& error) {
  log(Level::error, one_line(error.what()));
  return nullptr;
}

whereon_error* whereon_ort_session_report(const OrtSession* session, char** json) {
  return guarded([&] {
    const auto report = report_of(*given(session, "session"));
    *given(json, "json") = copy_of(report ? report->to_json() : "null").release();
  });
}

whereon_error* whereon_ort_session_stats(const OrtSession* session, char** json) {
  return give_json(json, [&] { return stats_of(*given(session, "session")); });
}

whereon_error* whereon_ort_session_reports(char** json) {
  return guarded([&] {
    given(json, "json");
    std::vector<std::string> each;
    for (const Report& report : ort_session_reports()) each.push_back(report.to_json());
    *json = copy_of(strf("[{}]", join(each, ","))).release();
  });
}

whereon_error* whereon_ort_last_error() {
  return guarded([] {
    if (const auto error = table::take_last_error()) throw Error(*error);
  });
}

whereon_error* whereon_link_runtime(const OrtApiBase* runtime) {
  return guarded([&] { link_runtime(*given(runtime, "runtime")); });
}
