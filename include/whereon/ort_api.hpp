#pragma once

#include <optional>
#include <vector>

#include <whereon/export.hpp>
#include <whereon/report.hpp>
#include <whereon/settings.hpp>
#include <whereon/stats.hpp>

struct OrtApiBase;
struct OrtSession;

// For a program that calls ONNX Runtime itself. `runtime` is always its `OrtGetApiBase()`.
namespace whereon {

/// A table to use in place of the runtime's own. The sessions that are opened through it go through
/// whereon. `settings` override what the program puts on its options, and `fallback` defaults to
/// lenient. The session entry "whereon.settings" takes JSON that overrides them for one session,
/// which then defaults to strict, as a `Session` does.
///
/// Another call gives the same table, with new settings for later sessions. Throws an `unavailable`
/// error for a runtime that is too old; all other errors come as an `OrtStatus`.
WHEREON_API const OrtApiBase& ort_api_base(const OrtApiBase& runtime,
                                           const Settings& settings = {});

/// Of a session of that table. Empty for one that whereon has left to the runtime.
WHEREON_API std::optional<Report> report_of(const OrtSession& session);
WHEREON_API Stats stats_of(const OrtSession& session);
/// Of all that are open, oldest first.
WHEREON_API std::vector<Report> ort_session_reports();

/// From now on all of whereon uses this runtime, unless `ort_library` or ORT_DYLIB_PATH names one.
WHEREON_API void link_runtime(const OrtApiBase& runtime);

}  // namespace whereon
