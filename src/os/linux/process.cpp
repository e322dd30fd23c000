#include "os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <system_error>

#include "core/format.hpp"

namespace whereon::os {
namespace {

constexpr std::size_t kMostKept = std::size_t{4} << 20;

class Pipe {
 public:
  Pipe() {
    if (::pipe2(ends_.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category());
    ::fcntl(ends_[0], F_SETFL, O_NONBLOCK);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends_) ::close(end);
  }

  int reading_end() const { return ends_[0]; }
  int writing_end() const { return ends_[1]; }

  // Takes no more than the pipe holds, so that a child that never stops writing still times out.
  void drain_into(std::string& text) const {
    std::array<char, 65536> buffer;
    const ssize_t count = ::read(ends_[0], buffer.data(), buffer.size());
    if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
    if (text.size() > 2 * kMostKept) text.erase(0, text.size() - kMostKept);
  }

 private:
  std::array<int, 2> ends_{};
};

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const fs::path& program, std::vector<std::string> arguments, const Entries& environment,
            const Pipe& output, const Pipe& errors) {
  arguments.insert(arguments.begin(), program.native());
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(strf("{}={}", name, value));
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, output.writing_end(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors.writing_end(), STDERR_FILENO);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, program.c_str(), &actions, nullptr,
                                  pointers_to(arguments).data(), pointers_to(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return child;
}

}  // namespace

ChildResult run_child(const fs::path& program, const std::vector<std::string>& arguments,
                      const Entries& environment, double time_limit_seconds) {
  const Pipe output;
  const Pipe errors;
  const pid_t child = spawn(program, arguments, environment, output, errors);
  const auto start = std::chrono::steady_clock::now();
  ChildResult result;
  int status = 0;
  // The child's end is watched rather than the pipes', which a helper of its own may keep open.
  for (bool ended = false; !ended;) {
    std::array<pollfd, 2> pipes{
        {{output.reading_end(), POLLIN, 0}, {errors.reading_end(), POLLIN, 0}}};
    ::poll(pipes.data(), pipes.size(), 2);
    ended = ::waitpid(child, &status, WNOHANG) != 0;
    output.drain_into(result.output);
    errors.drain_into(result.errors);
    const double elapsed =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (!ended && elapsed > time_limit_seconds) {
      result.timed_out = true;
      ::kill(child, SIGKILL);
      // One that is stuck inside a driver cannot even be killed, and is left behind.
      ended = elapsed > time_limit_seconds + 1;
    }
  }
  if (WIFSIGNALED(status) && !result.timed_out) result.crash = ::strsignal(WTERMSIG(status));
  if (WIFEXITED(status)) result.exit_status = WEXITSTATUS(status);
  return result;
}

void expect_to_crash() {
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

}  // namespace whereon::os
