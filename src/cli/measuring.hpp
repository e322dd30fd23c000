#pragma once

#include "cli/arguments.hpp"

// The commands that work through child processes. Each returns its exit status.
namespace whereon::cli {

int do_doctor(const Arguments& arguments);
int do_bench(const Arguments& arguments);
int do_verify(const Arguments& arguments);
int do_tune(const Arguments& arguments);
int do_cache(const Arguments& arguments);

/// Thrown through the work after Ctrl-C, so that it cleans up.
struct Interrupted : std::exception {};

}  // namespace whereon::cli
