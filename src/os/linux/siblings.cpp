#include <sched.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "core/text.hpp"
#include "os/process.hpp"

namespace whereon::os {
namespace {

bool runs_this_program(const fs::path& process) {
  std::error_code ignored;
  return fs::equivalent(process / "exe", "/proc/self/exe", ignored);
}

// "PID (NAME) STATE PARENT ...", where the name may hold anything.
std::optional<std::int64_t> parent_of(const fs::path& process) {
  const std::string status = read_system_file(process / "stat").value_or("");
  const Names fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  return fields.size() > 2 ? parse_integer(fields[2]) : std::nullopt;
}

bool has_our_cpus(pid_t process) {
  std::array<cpu_set_t, 8> ours{};
  std::array<cpu_set_t, 8> theirs{};
  return ::sched_getaffinity(0, sizeof ours, ours.data()) == 0 &&
         ::sched_getaffinity(process, sizeof theirs, theirs.data()) == 0 &&
         CPU_EQUAL_S(sizeof ours, ours.data(), theirs.data());
}

bool has_mapped(const fs::path& process, const std::string& file) {
  std::ifstream maps(process / "maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(file)) return true;
  }
  return false;
}

}  // namespace

int sibling_workers(const fs::path& library) {
  const pid_t parent = ::getppid();
  if (!runs_this_program(strf("/proc/{}", parent))) return 0;
  std::error_code error;
  const std::string file = utf8(fs::canonical(library, error));
  if (error) return 0;
  return static_cast<int>(std::ranges::count_if(list_folder("/proc"), [&](const fs::path& process) {
    const auto id = static_cast<pid_t>(parse_integer(utf8(process.filename())).value_or(0));
    return id != 0 && id != ::getpid() && parent_of(process) == parent &&
           runs_this_program(process) && has_our_cpus(id) && has_mapped(process, file);
  }));
}

}  // namespace whereon::os
