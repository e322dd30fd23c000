#pragma once

#include "cli/arguments.hpp"
#include "cli/terminal.hpp"
#include "cli/views.hpp"

namespace whereon::cli {

/// Prints a result as the arguments ask.
template <class Result, class... Context>
void show(const Arguments& arguments, const Result& result, const Context&... context) {
  print(arguments.json ? result.to_json() + "\n" : view(result, context...));
}

inline void print_diagnostics(const std::vector<Diagnostic>& diagnostics, Level level) {
  for (const auto& diagnostic : diagnostics) {
    if (diagnostic.level == level) print_log(level, diagnostic.message);
  }
}

}  // namespace whereon::cli
