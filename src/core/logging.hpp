#pragma once

#include <string_view>
#include <vector>

#include <whereon/log.hpp>

namespace whereon {

void log(Level level, std::string_view message) noexcept;

/// Logs the warnings among `diagnostics` that this process has not logged before.
void log_new_warnings(const std::vector<Diagnostic>& diagnostics);

}  // namespace whereon
