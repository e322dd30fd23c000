#pragma once

#include <functional>
#include <string>
#include <vector>

#include <whereon/device.hpp>

// Only Linux has it.
namespace whereon::os {

struct Ending {
  /// One of them is 0.
  int status = 0;
  int signal = 0;
};

/// Runs a program as if it were this process: it gets the open files and the signals, and dies with
/// it. `prepare` is called first, once no signal can end this process or a thread that it starts,
/// and returns the variables to set. Throws `std::system_error` if the program cannot be started.
Ending run_in_foreground(std::vector<std::string> words, const std::function<Entries()>& prepare);

/// Ends this process by a signal.
[[noreturn]] void end_by(int signal);

}  // namespace whereon::os
