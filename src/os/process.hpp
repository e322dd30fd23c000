#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/device.hpp>

#include "core/files.hpp"

namespace whereon::os {

struct ChildResult {
  bool timed_out = false;
  /// The signal that ended it, in words.
  std::optional<std::string> crash{};
  int exit_status = 0;
  /// The end of what it wrote to each stream.
  std::string output{};
  std::string errors{};
};

/// Runs a program with exactly `environment` and no input, and kills it at the time limit.
/// Throws `std::system_error` if it cannot be started.
ChildResult run_child(const fs::path& program, const std::vector<std::string>& arguments,
                      const Entries& environment, double time_limit_seconds);

/// For a child that may well crash: it leaves no core file, and dies with its parent.
void expect_to_crash();

}  // namespace whereon::os
