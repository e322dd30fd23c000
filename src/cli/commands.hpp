#pragma once

#include "cli/arguments.hpp"
#include "cli/terminal.hpp"
#include "cli/views.hpp"

namespace whereon::cli {

/// Carries the command out and returns its exit status. Throws `Error`.
int execute(const Arguments& arguments);

/// Refuses an output that is one of the inputs, or cannot be written.
void check_destinations(const Arguments& arguments);

int do_exec(const Arguments& arguments);

// The commands that work through child processes. Each returns its exit status.
int do_doctor(const Arguments& arguments);
int do_bench(const Arguments& arguments);
int do_profile(const Arguments& arguments);
int do_verify(const Arguments& arguments);
int do_tune(const Arguments& arguments);
int do_derive(const Arguments& arguments);
int do_cache(const Arguments& arguments);

/// Gives the work the time limit and a progress line, and has Ctrl-C end it from now on.
Supervision supervised(const Arguments& arguments, Supervision supervision = {});

/// Thrown through the work after Ctrl-C, so that it cleans up.
struct Interrupted : std::exception {};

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
