#pragma once

#include <string>
#include <string_view>

#include <whereon/error.hpp>
#include <whereon/log.hpp>

#include "tools/words/sheet.hpp"

namespace whereon::cli {

using tools::Sheet;

/// One line on standard error that is rewritten as work goes on, and goes when anything else is
/// printed. If that is no terminal and the work `is_logged`, each step gets a line, and a long step
/// several.
void show_progress(std::string_view doing, double done, bool is_logged);

/// Writes to standard output; throws an `output` error if that fails.
void print(std::string_view text);

/// These write to standard error.
void print_error(const Error& error);
void print_log(Level level, std::string_view message);

/// Prints an error that ends the command, with `json` to standard output too. Returns the status.
int print_failure(const Error& error, bool json);

}  // namespace whereon::cli
