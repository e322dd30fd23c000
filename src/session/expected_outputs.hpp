#pragma once

#include "session/loaded_candidate.hpp"

namespace whereon::session {

/// Under another fingerprint than theirs, runs the saved cases. Throws a `mismatch` error if they
/// do not pass, or the `Refusal` of a run.
ExpectedOutputsReport check_outputs(const Resolved& resolved, const LoadedCandidate& loaded,
                                    const Report& report);

}  // namespace whereon::session
