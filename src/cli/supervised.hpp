#pragma once

#include "cli/commands.hpp"
#include "os/library.hpp"
#include "os/system.hpp"

namespace whereon::cli {

/// Runs `work` with a progress line, which is gone before anything else is printed.
template <class Work>
auto supervised(const Arguments& arguments, Supervision& supervision, const Work& work) {
  os::defer_interrupts();
  ProgressLine line(/*is_logged=*/arguments.command == "tune" || arguments.command == "derive");
  supervision.time_limit = arguments.time_limit.value_or(supervision.time_limit);
  supervision.command = os::module_holding(reinterpret_cast<const void*>(&do_bench));
  supervision.progress = [&line](std::string_view doing, double done) {
    if (os::was_interrupted()) throw Interrupted();
    line.show(doing, done);
  };
  return work();
}

}  // namespace whereon::cli
