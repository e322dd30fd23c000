// What Linux tells of a process by its id.
#include <sched.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "core/text.hpp"
#include "os/posix/posix.hpp"
#include "os/process.hpp"

namespace whereon::os {
namespace {

bool runs_this_program(const fs::path& process) {
  std::error_code ignored;
  return fs::equivalent(process / "exe", "/proc/self/exe", ignored);
}

// "PID (NAME) STATE PARENT ...", where the name may hold anything. The state gets the index 1.
std::vector<std::string> status_of(pid_t process) {
  const std::string status = read_system_file(strf("/proc/{}/stat", process)).value_or("");
  const Names fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  return {fields.begin(), fields.end()};
}

bool is_child_of(pid_t parent, pid_t process) {
  const auto fields = status_of(process);
  return fields.size() > 2 && parse_integer(fields[2]) == parent;
}

bool has_mapped(const fs::path& process, const std::string& file) {
  std::ifstream maps(process / "maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(file)) return true;
  }
  return false;
}

}  // namespace

// The state is that of the first thread, which others may outlive.
std::optional<std::uint64_t> birth_of(pid_t process) {
  constexpr std::size_t kState = 1;
  constexpr std::size_t kThreads = 18;
  constexpr std::size_t kStart = 20;
  const auto fields = status_of(process);
  if (fields.size() <= kStart) return 0;
  if (fields[kState] == "Z" && fields[kThreads] == "1") return std::nullopt;
  return parse_integer(fields[kStart]).value_or(0);
}

std::vector<int> cpus_allowed_for(int process) {
  std::array<cpu_set_t, 8> mask{};  // one set holds only 1024 CPUs
  if (::sched_getaffinity(process, sizeof mask, mask.data()) != 0) return {};
  std::vector<int> cpus;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
  for (std::size_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

int sibling_workers(const fs::path& library) {
  const pid_t parent = ::getppid();
  if (!runs_this_program(strf("/proc/{}", parent))) return 0;
  std::error_code error;
  const std::string file = utf8(fs::canonical(library, error));
  const auto cpus = cpus_allowed_for(0);
  if (error || cpus.empty()) return 0;
  return static_cast<int>(std::ranges::count_if(list_folder("/proc"), [&](const fs::path& process) {
    const auto id = static_cast<pid_t>(parse_integer(utf8(process.filename())).value_or(0));
    return id != 0 && id != ::getpid() && is_child_of(parent, id) && runs_this_program(process) &&
           cpus_allowed_for(id) == cpus && has_mapped(process, file);
  }));
}

}  // namespace whereon::os
