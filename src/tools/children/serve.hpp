#pragma once

#include <string_view>

// A child process, which does what it is asked and may crash or hang doing so.
namespace whereon::tools {

/// The hidden command that makes a process one.
inline constexpr std::string_view kChildCommand = "child";

/// Answers messages until the parent goes. A message's "do" names a method of `Server` in
/// serve.cpp; the answer has its results, or an "error".
void serve();

}  // namespace whereon::tools
