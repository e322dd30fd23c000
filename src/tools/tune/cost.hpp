#pragma once

#include <string_view>

#include "tools/bench/race.hpp"

namespace whereon::tools {

/// An entrant's cost for an aim over that of the race's first, over all cases. A gain that is paid
/// for elsewhere, by a slower case or a higher peak, is `worse`, and `detail` says why.
Ratio cost_for(std::string_view aim, const std::vector<Samples>& results, std::size_t entrant,
               std::optional<std::string>& detail);

}  // namespace whereon::tools
