#pragma once

#include <vector>

#include <whereon/settings.hpp>

namespace whereon::settings {

/// The default is the first.
const std::vector<Policy>& built_in_policies();

}  // namespace whereon::settings
