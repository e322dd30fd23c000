#include "os/system.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>

#include "core/text.hpp"
#include "os/file.hpp"
#include "os/posix/posix.hpp"
#include "os/process.hpp"

namespace whereon::os {

std::string_view name() { return "linux"; }

const Layout& layout() {
  static constexpr Layout kLayout{"lib", ".so",           "", ':', "LD_LIBRARY_PATH", "HOME",
                                  "lib", {"lib", "lib64"}};
  return kLayout;
}

char**& environment() { return environ; }

bool stamps_every_write(const fs::path& path) {
  struct statfs about{};
  const std::array<std::uint32_t, 3> in_memory{TMPFS_MAGIC, RAMFS_MAGIC, HUGETLBFS_MAGIC};
  return ::statfs(path.c_str(), &about) != 0 ||
         !contains(in_memory, static_cast<std::uint32_t>(about.f_type));
}

std::array<timespec, 2> times_of(const struct stat& status) {
  return {status.st_mtim, status.st_ctim};
}

int open_unnamed(const fs::path& folder) {
  if (!is_folder("/proc/self/fd")) return -1;  // it could never get a name
  return ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

void give_name(int handle, const fs::path& path) {
  const std::string link = strf("/proc/self/fd/{}", handle);
  if (::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0)
    throw_last_error();
}

int open_in_memory() {
  if (!is_folder(strf("/proc/{}/fd", ::getpid()))) return -1;
  return ::memfd_create("whereon", MFD_CLOEXEC);
}

int open_process(pid_t process) {
  constexpr long kPidfdOpen = 434;  // on every architecture; older headers lack the name
  return static_cast<int>(::syscall(kPidfdOpen, process, 0));
}

Channel connected_sockets() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_last_error();
  return {Handle(ends[0]), Handle(ends[1])};
}

void die_with_parent() { ::prctl(PR_SET_PDEATHSIG, SIGKILL); }

std::optional<Memory> memory_in_use() {
  const std::string status = read_system_file("/proc/self/status").value_or("");
  const auto bytes_after = [&](std::string_view label) -> std::uint64_t {
    const auto at = status.find(label);
    if (at == std::string::npos) return 0;
    const auto rest = trim(std::string_view(status).substr(at + label.size()));
    return static_cast<std::uint64_t>(parse_integer(rest.substr(0, rest.find(' '))).value_or(0)) *
           1024;
  };
  const Memory memory{bytes_after("VmRSS:"), bytes_after("VmHWM:")};
  return memory.resident != 0 && memory.peak != 0 ? std::optional(memory) : std::nullopt;
}

void release_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

}  // namespace whereon::os
