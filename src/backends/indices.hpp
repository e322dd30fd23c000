#pragma once

#include "backends/mending.hpp"

namespace whereon::backends {

/// For a runtime that does not refuse an index that is out of range. A guard does, and until the
/// run ends the runtime gets 0 in its place. It gets no negative index either.
Flaw unchecked_indices();

}  // namespace whereon::backends
