#include "os/foreground.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/text.hpp"
#include "os/posix/posix.hpp"
#include "os/system.hpp"

namespace whereon::os {
namespace {

// Those that stop a job must stop this process too, for the shell to notice.
sigset_t signals_to_pass_on() {
  sigset_t all{};
  ::sigfillset(&all);
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) ::sigdelset(&all, signal);
  return all;
}

// So that a reader sees the end of a pipe as soon as the program closes it.
void close_inherited_files() {
  for (const fs::path& each : list_folder("/proc/self/fd")) {
    const auto handle = static_cast<int>(parse_integer(each.filename().native()).value_or(-1));
    if (handle != STDERR_FILENO && ::fcntl(handle, F_GETFD) == 0) ::close(handle);
  }
}

// A terminal or a service manager signals the program too, which must not get the signal twice. No
// signal says whom it was sent to, so an idle process of the same group tells if it got one as
// well.
class Witness {
 public:
  Witness() : channel_(connected_sockets()), id_(::fork()) {
    if (id_ == 0) answer();
    channel_.theirs = Handle();
  }
  ~Witness() {
    if (id_ > 0 && ::kill(id_, SIGKILL) == 0) ::waitpid(id_, nullptr, 0);
  }

  bool also_got(int signal) const {
    return ::send(channel_.ours.get(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
           ::recv(channel_.ours.get(), &signal, sizeof signal, 0) > 0 && signal > 0;
  }

 private:
  [[noreturn]] void answer() {
    channel_.ours = Handle();
    close_inherited_files();
    for (int signal = 0; ::recv(channel_.theirs.get(), &signal, sizeof signal, 0) > 0;) {
      sigset_t one{};
      ::sigemptyset(&one);
      ::sigaddset(&one, signal);
      const timespec for_a_slow_sender{0, 5'000'000};
      signal = ::sigtimedwait(&one, nullptr, &for_a_slow_sender);
      ::send(channel_.theirs.get(), &signal, sizeof signal, MSG_NOSIGNAL);
    }
    ::_exit(0);
  }

  Channel channel_;
  pid_t id_;
};

pid_t start(std::vector<std::string>& words, const Entries& variables,
            const std::function<void()>& restore_signals) {
  Entries all = variables;
  all.merge(env_starting_with(""));
  const bool has_sockets =
      all.contains("LISTEN_PID") && all["LISTEN_PID"] == strf("{}", ::getpid());
  Channel failure = connected_sockets();
  const pid_t child = ::fork();
  if (child < 0) throw_last_error();
  if (child == 0) {
    die_with_parent();
    restore_signals();
    if (has_sockets) all["LISTEN_PID"] = strf("{}", ::getpid());  // systemd's, for the program
    std::vector<std::string> texts;
    for (const auto& [name, value] : all) texts.push_back(strf("{}={}", name, value));
    ::execvpe(words.front().c_str(), pointers_to(words).data(), pointers_to(texts).data());
    const int error = errno;
    ::send(failure.theirs.get(), &error, sizeof error, MSG_NOSIGNAL);
    ::_exit(1);
  }
  failure.theirs = Handle();
  int error = 0;
  ::recv(failure.ours.get(), &error, sizeof error, 0);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return child;
}

}  // namespace

Ending run_in_foreground(std::vector<std::string> words, const std::function<Entries()>& prepare) {
  const sigset_t passed_on = signals_to_pass_on();
  sigset_t blocked{};
  ::sigprocmask(SIG_BLOCK, &passed_on, &blocked);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t program = start(words, prepare(), [&] {
    std::signal(SIGCHLD, on_child);
    ::sigprocmask(SIG_SETMASK, &blocked, nullptr);
  });
  const Witness witness;
  close_inherited_files();
  for (siginfo_t info{};;) {
    const int signal = ::sigwaitinfo(&passed_on, &info);
    // As a container's first process, it has orphans to wait for too.
    int status = 0;
    for (pid_t ended = 0; signal == SIGCHLD && (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program)
        return WIFSIGNALED(status) ? Ending{0, WTERMSIG(status)} : Ending{WEXITSTATUS(status)};
    }
    if (signal < 0 || signal == SIGCHLD) continue;
    const bool has_reached_it = witness.also_got(signal) && ::getpgid(program) == ::getpgrp();
    if (!has_reached_it && info.si_pid != program) ::kill(program, signal);
  }
}

void end_by(int signal) {
  const rlimit no_core{0, 0};  // the program's is the one that matters
  ::setrlimit(RLIMIT_CORE, &no_core);
  sigset_t one{};
  ::sigemptyset(&one);
  ::sigaddset(&one, signal);
  std::signal(signal, SIG_DFL);
  ::sigprocmask(SIG_UNBLOCK, &one, nullptr);
  std::raise(signal);
  ::_exit(128 + signal);  // a container's first process is immune
}

}  // namespace whereon::os
