#include "os/system.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "os/lifetime.hpp"
#include "os/posix/posix.hpp"

namespace whereon::os {
namespace {

volatile std::sig_atomic_t noted_signal = 0;

}  // namespace

std::vector<std::string> arguments(int count, char** words) {
  return {words + std::min(count, 1), words + count};
}

std::optional<std::string> env(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Entries env_starting_with(std::string_view prefix) {
  Entries found;
  for (char* const* entry = environment(); entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with(prefix)) continue;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      found.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return found;
}

// `setenv` may free the list while a thread of the host's reads it. This leaves the old list whole.
void set_env_default(const char* variable, const char* value) {
  if (env(variable)) return;  // without the lock, which a forked child holds while it loads again
  const std::scoped_lock lock(mutex_of_this_process());
  if (env(variable)) return;
  const auto entry = std::make_shared<std::string>(std::string(variable) + "=" + value);
  const auto list = std::make_shared<std::vector<char*>>();
  for (char** each = environment(); each != nullptr && *each != nullptr; ++each)
    list->push_back(*each);
  list->insert(list->end(), {entry->data(), nullptr});
  abandon(entry);
  abandon(list);
  __atomic_store_n(&environment(), list->data(), __ATOMIC_RELEASE);
}

bool may_read_and_write(const fs::path& path) { return ::access(path.c_str(), R_OK | W_OK) == 0; }

bool is_terminal(Stream stream) {
  return ::isatty(stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO) == 1;
}

void prepare_command() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void defer_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    // One that is ignored, as under nohup, stays so.
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int number) { noted_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    ::sigaction(signal, &action, nullptr);
  }
}

bool was_interrupted() { return noted_signal != 0; }

void obey_interrupt() {
  if (was_interrupted()) std::raise(noted_signal);
}

}  // namespace whereon::os
