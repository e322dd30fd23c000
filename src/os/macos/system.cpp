#include "os/system.hpp"

#include <crt_externs.h>
#include <fcntl.h>
#include <mach/mach.h>
#include <malloc/malloc.h>
#include <sys/socket.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <thread>

#include "os/file.hpp"
#include "os/posix/posix.hpp"
#include "os/process.hpp"

namespace whereon::os {

std::string_view name() { return "macos"; }

const Layout& layout() {
  static constexpr Layout kLayout{"lib", ".dylib", "", ':', "DYLD_LIBRARY_PATH", "HOME", "lib", {}};
  return kLayout;
}

bool stamps_every_write(const fs::path& /*path*/) { return true; }

char**& environment() { return *::_NSGetEnviron(); }

std::array<timespec, 2> times_of(const struct stat& status) {
  return {status.st_mtimespec, status.st_ctimespec};
}

int open_unnamed(const fs::path& /*folder*/) { return -1; }

void give_name(int /*handle*/, const fs::path& /*path*/) {
  throw std::system_error(ENOTSUP, std::generic_category());
}

int open_in_memory() { return -1; }

std::optional<std::uint64_t> birth_of(pid_t process) {
  std::array<int, 4> question{CTL_KERN, KERN_PROC, KERN_PROC_PID, process};
  kinfo_proc about{};
  std::size_t size = sizeof about;
  if (::sysctl(question.data(), 4, &about, &size, nullptr, 0) != 0 || size == 0) return 0;
  if (about.kp_proc.p_stat == SZOMB) return std::nullopt;
  return static_cast<std::uint64_t>(about.kp_proc.p_starttime.tv_sec);
}

int open_process(pid_t /*process*/) { return -1; }

Channel connected_sockets() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw_last_error();
  const int yes = 1;
  for (const int end : ends) {
    ::fcntl(end, F_SETFD, FD_CLOEXEC);
    ::setsockopt(end, SOL_SOCKET, SO_NOSIGPIPE, &yes, sizeof yes);
  }
  return {Handle(ends[0]), Handle(ends[1])};
}

// The system has no signal for it.
void die_with_parent() {
  std::thread([parent = ::getppid()] {
    while (::getppid() == parent) ::sleep(1);
    ::_exit(1);
  }).detach();
}

std::optional<Memory> memory_in_use() {
  mach_task_basic_info_data_t info{};
  mach_msg_type_number_t size = MACH_TASK_BASIC_INFO_COUNT;
  if (::task_info(mach_task_self(), MACH_TASK_BASIC_INFO, reinterpret_cast<task_info_t>(&info),
                  &size) != KERN_SUCCESS)
    return std::nullopt;
  return Memory{info.resident_size, info.resident_size_max};
}

int sibling_workers(const fs::path& /*library*/) { return 0; }

void release_free_memory() { ::malloc_zone_pressure_relief(nullptr, 0); }

}  // namespace whereon::os
