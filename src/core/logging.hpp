#pragma once

#include <string_view>
#include <vector>

#include <whereon/error.hpp>
#include <whereon/log.hpp>

namespace whereon {

void log(Level level, std::string_view message) noexcept;

/// An error that does not end the work, on one line.
Diagnostic as_diagnostic(Level level, std::string code, const Error& error);

/// Logs the warnings among `diagnostics` that this process has not logged before.
void log_new_warnings(const std::vector<Diagnostic>& diagnostics);

}  // namespace whereon
