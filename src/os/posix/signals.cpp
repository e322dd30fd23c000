#include "os/signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <tuple>

namespace whereon::os {
namespace {

void (*programs_handler)(int) = nullptr;
void (*added_action)() = nullptr;
const std::map<int, LastWords>* last_words = nullptr;
int crash_status = 0;
pid_t reporter = 0;

class KeptStack {
 public:
  KeptStack() { ::sigaltstack(nullptr, &before_); }
  KeptStack(const KeptStack&) = delete;
  KeptStack& operator=(const KeptStack&) = delete;
  ~KeptStack() {
    stack_t now{};
    ::sigaltstack(nullptr, &now);
    if (now.ss_sp == before_.ss_sp && now.ss_flags == before_.ss_flags) return;
    if ((before_.ss_flags & SS_DISABLE) != 0) before_.ss_size = now.ss_size;  // macOS checks it
    if (::sigaltstack(&before_, nullptr) == 0) return;
    // Once a process may use AMX, Linux refuses a stack that is too small for those registers.
    now.ss_sp = std::malloc(now.ss_size);  // for the life of the thread
    now.ss_flags = now.ss_sp != nullptr ? 0 : SS_DISABLE;
    ::sigaltstack(&now, nullptr);
  }

 private:
  stack_t before_{};
};

}  // namespace

void also_on_interrupt(void (*action)()) {
  struct sigaction now{};
  if (::sigaction(SIGINT, nullptr, &now) != 0 || (now.sa_flags & SA_SIGINFO) != 0 ||
      now.sa_handler == SIG_DFL || now.sa_handler == SIG_IGN)
    return;
  // Any other handler is ours, or a third party's that may call ours.
  if (programs_handler != nullptr && now.sa_handler != programs_handler) return;
  programs_handler = now.sa_handler;
  added_action = action;
  now.sa_handler = [](int number) {
    programs_handler(number);
    added_action();
  };
  ::sigaction(SIGINT, &now, nullptr);
}

void keeping_signal_stack(const std::function<void()>& action) {
  const KeptStack kept;
  action();
}

void exit_on_crash(const std::function<LastWords(std::string_view)>& words_for, int status) {
  static std::array<char, 65536> spare_stack;  // the thread's own may be what ran out
  stack_t stack{};
  stack.ss_sp = spare_stack.data();
  stack.ss_size = spare_stack.size();
  ::sigaltstack(&stack, nullptr);

  auto* words = new std::map<int, LastWords>;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    words->emplace(number, words_for(::strsignal(number)));
  last_words = words;
  crash_status = status;
  reporter = ::getpid();
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int number) {
    if (::getpid() != reporter) {  // a forked child dies of the signal, for its parent to see
      std::ignore = std::signal(number, SIG_DFL);
      std::ignore = std::raise(number);
      return;
    }
    static std::atomic_flag is_reported;
    while (is_reported.test_and_set()) ::pause();  // several threads may crash at once
    const auto& [output, error] = last_words->at(number);
    std::ignore = ::write(STDERR_FILENO, error.data(), error.size());
    std::ignore = ::write(STDOUT_FILENO, output.data(), output.size());
    ::_exit(crash_status);
  };
  for (const auto& entry : *words) ::sigaction(entry.first, &action, nullptr);
}

}  // namespace whereon::os
