#include "os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <system_error>

#include "core/text.hpp"
#include "os/posix/posix.hpp"

namespace whereon::os {
namespace {

// One buffer at a time, so that a child that never stops writing still times out.
bool drain(const Channel& channel, std::string& into) {
  std::array<char, 65536> buffer;
  const ssize_t count = ::recv(channel.ours.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0) into.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0;
}

pid_t spawn(const fs::path& program, std::vector<std::string> arguments,
            const Entries& variables_by_name, const Channel& messages, const Channel& printing) {
  if (::access(program.c_str(), X_OK) != 0) throw_last_error();  // not every posix_spawn tells
  arguments.insert(arguments.begin(), program.native());
  std::vector<std::string> variables;
  for (const auto& [name, value] : variables_by_name)
    variables.push_back(strf("{}={}", name, value));

  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, messages.theirs.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, printing.theirs.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, printing.theirs.get(), STDERR_FILENO);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, program.c_str(), &actions, nullptr,
                                  pointers_to(arguments).data(), pointers_to(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return child;
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct Child::State {
  // Sockets rather than pipes: writing to a closed one need not raise a signal in the host.
  Channel messages = connected_sockets();
  Channel printing = connected_sockets();
  pid_t id = 0;
  std::optional<int> status;
  std::string queued;
  std::size_t sent = 0;

  // Its end is watched rather than the channels', which a helper of its own may keep open.
  bool has_ended() {
    if (int found = 0; !status && ::waitpid(id, &found, WNOHANG) != 0) status = found;
    return status.has_value();
  }

  void flush() {
    if (queued.empty()) return;
    const ssize_t count = ::send(messages.ours.get(), queued.data() + sent, queued.size() - sent,
                                 MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) sent += static_cast<std::size_t>(count);
    if (sent < queued.size()) return;
    queued = {};
    sent = 0;
  }
};

Child::Child(const fs::path& program, const std::vector<std::string>& arguments,
             const Entries& environment)
    : state_(std::make_unique<State>()) {
  state_->id = spawn(program, arguments, environment, state_->messages, state_->printing);
}

Child::~Child() {
  if (!state_->has_ended()) ::kill(state_->id, SIGKILL);
  // One that is stuck inside a driver cannot even be killed, and is left behind.
  for (int waited = 0; waited < 2000 && !state_->has_ended(); ++waited) ::poll(nullptr, 0, 1);
}

void Child::send(std::string_view bytes) {
  state_->queued += bytes;
  state_->flush();
}

bool Child::exchange(double seconds) {
  State& state = *state_;
  const auto wanted = static_cast<short>(state.queued.empty() ? POLLIN : POLLIN | POLLOUT);
  std::array<pollfd, 2> ends{
      {{state.messages.ours.get(), wanted, 0}, {state.printing.ours.get(), POLLIN, 0}}};
  ::poll(ends.data(), ends.size(), static_cast<int>(seconds * 1000));
  const bool ended = state.has_ended();
  state.flush();
  drain(state.printing, printed_);
  keep_the_end(printed_);
  return drain(state.messages, received_) || !ended;
}

std::optional<std::string> Child::crash() const {
  int status = state_->status.value_or(0);
  return WIFSIGNALED(status) ? std::optional(::strsignal(WTERMSIG(status))) : std::nullopt;
}

int Child::exit_status() const {
  int status = state_->status.value_or(0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

void expect_to_crash() {
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  die_with_parent();
}

void on_fork(void (*action)()) { ::pthread_atfork(nullptr, nullptr, action); }

Parent::Parent() : requests_(STDIN_FILENO), replies_(STDIN_FILENO) {
  expect_to_crash();
  std::signal(SIGINT, SIG_IGN);
}

double cpu_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

}  // namespace whereon::os
