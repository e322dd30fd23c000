#include "os/system.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

namespace whereon::os {
namespace {

volatile std::sig_atomic_t noted_signal = 0;

}  // namespace

std::string_view name() { return "linux"; }

std::string_view arch() {
#if defined(__x86_64__)
  return "x86_64";
#elif defined(__aarch64__)
  return "aarch64";
#else
#error "whereon supports x86_64 and aarch64"
#endif
}

std::optional<std::string> env(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Entries env_starting_with(std::string_view prefix) {
  Entries found;
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with(prefix)) continue;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      found.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return found;
}

void set_env_default(const char* variable, const char* value) { ::setenv(variable, value, 0); }

char path_separator() { return ':'; }

bool may_read_and_write(const fs::path& path) { return ::access(path.c_str(), R_OK | W_OK) == 0; }

int logical_cpus() { return std::max(1, static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN))); }

std::optional<int> cpus_in_affinity_mask() {
  std::array<cpu_set_t, 8> mask{};  // one set holds only 1024 CPUs
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return std::nullopt;
  return CPU_COUNT_S(sizeof mask, mask.data());
}

bool is_terminal(Stream stream) {
  return ::isatty(stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO) == 1;
}

void survive_failed_writes() {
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
