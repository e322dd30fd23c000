#pragma once

#include "session/context.hpp"

namespace whereon::session {

/// Warns of each setting that the user gave, directly or through a policy, and that a backend other
/// than ONNX Runtime has not applied.
void note_ignored_settings(const Context& context, Report& report);

}  // namespace whereon::session
