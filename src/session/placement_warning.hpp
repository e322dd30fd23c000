#pragma once

#include <optional>

#include <whereon/report.hpp>

namespace whereon::session {

/// A warning where the accelerators have so small or so broken a share of a model that the copies
/// between them and the CPU may cost more than they gain.
std::optional<Diagnostic> placement_warning(const Placement& placement);

}  // namespace whereon::session
