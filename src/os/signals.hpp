#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace whereon::os {

/// Has `action` called at Ctrl-C, after the handler that the program has installed. It may run in a
/// signal handler. Call this again after the program has installed its handler anew.
void also_on_interrupt(void (*action)());

/// Calls `action`, and then gives the calling thread the signal stack that it had before. OpenVINO
/// installs one of its own, and later unmaps it without regard to who is using it.
void keeping_signal_stack(const std::function<void()>& action);

struct LastWords {
  std::string output;
  std::string error;
};

/// For the command: a crash prints to the two streams and exits with `status`. `words_for` is asked
/// now, for each kind of crash, because a crashed process cannot do more than write.
void exit_on_crash(const std::function<LastWords(std::string_view kind)>& words_for, int status);

}  // namespace whereon::os
