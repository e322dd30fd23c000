#include "os/system.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <malloc.h>
#include <sched.h>
#include <sys/auxv.h>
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

std::optional<int> cpus_in_affinity_mask() {
  std::array<cpu_set_t, 8> mask{};  // one set holds only 1024 CPUs
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return std::nullopt;
  return CPU_COUNT_S(sizeof mask, mask.data());
}

// Under an emulator /proc/cpuinfo describes the host. The bits are those of arm64's <asm/hwcap.h>.
std::vector<std::string> cpu_features() {
  std::vector<std::string> features;
  const auto add = [&](unsigned long word, int bit, const char* feature) {
    if (arch() == "aarch64" && ((::getauxval(word) >> bit) & 1) != 0)
      features.emplace_back(feature);
  };
  add(AT_HWCAP, 1, "asimd");
  add(AT_HWCAP, 10, "asimdhp");
  add(AT_HWCAP, 20, "asimddp");
  add(AT_HWCAP, 22, "sve");
  add(AT_HWCAP2, 1, "sve2");
  add(AT_HWCAP2, 13, "i8mm");
  add(AT_HWCAP2, 14, "bf16");
  add(AT_HWCAP2, 23, "sme");
  add(AT_HWCAP2, 37, "sme2");
  return features;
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
    throw_errno();
}

int open_in_memory() {
  if (!is_folder(strf("/proc/{}/fd", ::getpid()))) return -1;
  return ::memfd_create("whereon", MFD_CLOEXEC);
}

// "PID (NAME) STATE ...". The state is that of the first thread, which others may outlive.
std::optional<std::uint64_t> birth_of(pid_t process) {
  constexpr std::size_t kState = 1;
  constexpr std::size_t kThreads = 18;
  constexpr std::size_t kStart = 20;
  const std::string status = read_system_file(strf("/proc/{}/stat", process)).value_or("");
  const Names fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  if (fields.size() <= kStart) return 0;
  if (fields[kState] == "Z" && fields[kThreads] == "1") return std::nullopt;
  return parse_integer(fields[kStart]).value_or(0);
}

int open_process(pid_t process) {
  constexpr long kPidfdOpen = 434;  // on every architecture; older headers lack the name
  return static_cast<int>(::syscall(kPidfdOpen, process, 0));
}

std::array<int, 2> connected_sockets() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno();
  return ends;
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
