#pragma once

#include <optional>
#include <whereon/report.hpp>
#include "session/loaded_candidate.hpp"

namespace whereon::session {

/// The report of a candidate that is loaded. Throws a `mismatch` error if the user expects another
/// fingerprint.
Report make_report(const Route& route, const LoadedCandidate& loaded);

/// Warns of each setting that the user gave, directly or through a policy or a profile, and that
/// the backend has not applied.
void note_ignored_settings(const Route& route, Report& report);

/// A warning where the accelerators have so small or so broken a share of a model that the copies
/// between them and the CPU may cost more than they gain.
std::optional<Diagnostic> placement_warning(const Placement& placement);

}  // namespace whereon::session
