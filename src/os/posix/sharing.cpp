#include "os/sharing.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "core/text.hpp"
#include "os/posix/posix.hpp"

namespace whereon::os {
namespace {

// In the place of a standard stream that is closed, a file would be printed to.
int above_standard_streams(int handle) {
  if (handle < 0) throw_last_error();
  if (handle > STDERR_FILENO) return handle;
  const int moved = ::fcntl(handle, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(handle);
  return above_standard_streams(moved);
}

void lead_nowhere(int stream) {
  const int nowhere = ::open("/dev/null", O_RDWR);
  if (nowhere == stream) return;
  ::dup2(nowhere, stream);
  ::close(nowhere);
}

}  // namespace

int process_id() { return ::getpid(); }

Process this_process() { return {::getpid(), birth_of(::getpid()).value_or(0)}; }

bool has_ended(const Process& process) {
  if (::kill(process.id, 0) != 0 && errno == ESRCH) return true;
  const auto birth = birth_of(process.id);
  return !birth || (*birth != 0 && process.birth != 0 && *birth != process.birth);
}

void wait_for_end(const Process& process, std::chrono::milliseconds patience) {
  const Handle handle(open_process(process.id));
  pollfd end{handle.get(), POLLIN, 0};
  const auto step = handle ? patience : std::chrono::milliseconds(20);
  for (; patience.count() > 0 && !has_ended(process); patience -= step)
    ::poll(&end, 1, static_cast<int>(step.count()));
}

// Each user holds a shared lock. A child inherits that, and on Linux the mapping alone keeps it.
SharedMemory::SharedMemory(const fs::path& file, std::size_t size, bool may_create) : file_(file) {
  const int flags = O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (may_create ? O_CREAT : 0);
  Handle handle(above_standard_streams(::open(file.c_str(), flags, 0666)));
  struct stat status{};
  if (::fstat(handle.get(), &status) != 0) throw_last_error();
  if (const auto whole = static_cast<off_t>(size); status.st_size != whole) {
    errno = EINVAL;
    if (!may_create || status.st_size != 0 || ::ftruncate(handle.get(), whole) != 0)
      throw_last_error();
  }
  ::flock(handle.get(), LOCK_SH);
  data_ = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, handle.get(), 0);
  if (data_ == MAP_FAILED) throw_last_error();
  handle_ = handle.release();
}

bool SharedMemory::is_alone() const {
  const bool is_shared = ::flock(handle_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  ::flock(handle_, LOCK_SH);
  return !is_shared;
}

fs::path SharedMemory::address_in(int holder) const {
  return is_within(file_, "/proc") ? fs::path(strf("/proc/{}/fd/{}", holder, handle_)) : file_;
}

fs::path make_scratch_file(const fs::path& folder) {
  if (const int handle = open_in_memory(); handle >= 0)
    return strf("/proc/{}/fd/{}", ::getpid(), above_standard_streams(handle));
  std::string name = fs::absolute(folder / ".whereon-XXXXXX").native();
  ::close(above_standard_streams(::mkstemp(name.data())));
  return name;
}

bool start_orphan(const fs::path& program, const std::vector<std::string>& arguments) {
  // A container's first process adopts the orphans, and they end with it. Without `birth_of`, the
  // orphan would not notice an end that nobody has waited for.
  if (::getpid() == 1 || this_process().birth == 0) return false;
  std::vector<std::string> words{program.native()};
  append(words, arguments);
  pid_t child = 0;
  if (::posix_spawn(&child, program.c_str(), nullptr, nullptr, pointers_to(words).data(),
                    environment()) != 0)
    return false;
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

void leave_parent() {
  // A service manager sends these to every process of the service.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2})
    std::signal(signal, SIG_IGN);
  ::setsid();
  std::error_code ignored;
  fs::current_path("/", ignored);
  for (const fs::path& each :
       list_folder(is_folder("/proc/self/fd") ? "/proc/self/fd" : "/dev/fd")) {
    const auto handle = static_cast<int>(parse_integer(each.filename().native()).value_or(0));
    if (handle > STDERR_FILENO) ::close(handle);
  }
  lead_nowhere(STDIN_FILENO);
  lead_nowhere(STDOUT_FILENO);
}

void go_on_as_orphan(const std::function<void(int)>& announce) {
  const pid_t orphan = ::fork();
  if (orphan == 0) return;
  if (orphan > 0) announce(orphan);
  ::_exit(orphan > 0 ? 0 : 1);
}

void give_up_standard_error() { lead_nowhere(STDERR_FILENO); }

}  // namespace whereon::os
