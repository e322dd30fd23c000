#include "os/signals.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "os/windows/windows.hpp"

namespace whereon::os {
namespace {

void (*added_action)() = nullptr;
const LastWords* last_words = nullptr;
int crash_status = 0;

[[noreturn]] void say_last_words() {
  std::fputs(last_words->error.c_str(), stderr);
  std::fputs(last_words->output.c_str(), stdout);
  std::fflush(stdout);
  std::_Exit(crash_status);
}

}  // namespace

void also_on_interrupt(void (*action)()) {
  if (std::exchange(added_action, action) != nullptr) return;
  ::SetConsoleCtrlHandler(
      [](DWORD event) -> BOOL {
        if (event != CTRL_C_EVENT) return FALSE;
        std::raise(SIGINT);  // the program's handler must come first
        added_action();
        return TRUE;
      },
      TRUE);
}

void keeping_signal_stack(const std::function<void()>& action) { action(); }

void exit_on_crash(const std::function<LastWords(std::string_view)>& words_for, int status) {
  last_words = new LastWords(words_for("an unhandled exception"));
  crash_status = status;
  ::SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) -> LONG { say_last_words(); });
  std::signal(SIGABRT, [](int) { say_last_words(); });
}

}  // namespace whereon::os
