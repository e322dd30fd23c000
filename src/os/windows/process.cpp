#include "os/process.hpp"

#include "os/windows/windows.hpp"
// This needs windows.h first.
#include <psapi.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "core/text.hpp"
#include "os/system.hpp"

namespace whereon::os {
namespace {

constexpr const char* kRepliesVariable = "_WHEREON_REPLIES";
constexpr DWORD kPipeSize = 65536;
constexpr DWORD kAborted = 0xc0000409;

struct Pipe {
  Pipe() {
    HANDLE read = nullptr;
    HANDLE write = nullptr;
    if (::CreatePipe(&read, &write, nullptr, kPipeSize) == 0) throw_last_error();
    reading = Handle(read);
    writing = Handle(write);
  }

  Handle reading;
  Handle writing;
};

// A pipe can only be waited for by blocking on it, so each has a thread. Those share this, and end
// when the child's end is closed.
struct Traffic {
  std::mutex mutex;
  std::condition_variable changed;
  std::string queued;
  std::string received;
  std::string printed;
  int open_pipes = 2;
  bool is_over = false;

  template <class Change>
  void change(const Change& how) {
    const std::scoped_lock lock(mutex);
    how();
    changed.notify_all();
  }

  void collect(const Handle& pipe, std::string& into) {
    std::string buffer(kPipeSize, '\0');
    for (DWORD count = 0; ::ReadFile(pipe.get(), buffer.data(), kPipeSize, &count, nullptr) != 0;) {
      change([&] {
        into.append(buffer, 0, count);
        keep_the_end(printed);
      });
    }
    change([&] { --open_pipes; });
  }

  void deliver(const Handle& pipe) {
    for (std::string bytes; write_all(pipe.get(), bytes);) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return is_over || !queued.empty(); });
      if (is_over) return;
      bytes = std::exchange(queued, {});
    }
  }
};

// The child inherits these handles and no others. No argument holds a quote or a backslash.
Handle start(const fs::path& program, const std::vector<std::string>& words,
             const Entries& environment, std::array<HANDLE, 3> requests_printing_replies,
             HANDLE job) {
  auto& handles = requests_printing_replies;
  for (HANDLE handle : handles)
    ::SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  std::wstring line = widen(strf("\"{}\" \"{}\"", utf8(program), join(words, "\" \"")));
  Entries all = environment;
  all[kRepliesVariable] = strf("{}", std::bit_cast<std::int64_t>(handles[2]));
  std::wstring variables;
  for (const auto& [key, value] : all) variables += widen(strf("{}={}", key, value)) + L'\0';

  STARTUPINFOEXW startup{};
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = handles[0];
  startup.StartupInfo.hStdOutput = startup.StartupInfo.hStdError = handles[1];
  SIZE_T size = 0;
  ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<std::byte> attributes(size);
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  if (::InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size) == 0)
    throw_last_error();
  const std::shared_ptr<_PROC_THREAD_ATTRIBUTE_LIST> owned(startup.lpAttributeList,
                                                           ::DeleteProcThreadAttributeList);
  PROCESS_INFORMATION started{};
  if (::UpdateProcThreadAttribute(owned.get(), 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  static_cast<void*>(handles.data()), sizeof handles, nullptr,
                                  nullptr) == 0 ||
      ::CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                       CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT |
                           EXTENDED_STARTUPINFO_PRESENT,
                       variables.data(), nullptr, &startup.StartupInfo, &started) == 0)
    throw_last_error();
  ::AssignProcessToJobObject(job, started.hProcess);
  ::ResumeThread(Handle(started.hThread).get());
  return Handle(started.hProcess);
}

// Its processes end when it is closed, however this one ends.
Handle make_job() {
  Handle job(::CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  ::SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return job;
}

}  // namespace

struct Child::State {
  Handle job = make_job();
  Handle process;
  std::shared_ptr<Traffic> traffic = std::make_shared<Traffic>();
  DWORD status = 0;
};

Child::Child(const fs::path& program, const std::vector<std::string>& arguments,
             const Entries& environment)
    : state_(std::make_unique<State>()) {
  Pipe requests;
  Pipe printing;
  Pipe replies;
  state_->process = start(program, arguments, environment,
                          {requests.reading.get(), printing.writing.get(), replies.writing.get()},
                          state_->job.get());
  const auto traffic = state_->traffic;
  std::thread([traffic, end = std::move(requests.writing)] { traffic->deliver(end); }).detach();
  std::thread([traffic, end = std::move(printing.reading)] {
    traffic->collect(end, traffic->printed);
  }).detach();
  std::thread([traffic, end = std::move(replies.reading)] {
    traffic->collect(end, traffic->received);
  }).detach();
}

Child::~Child() {
  state_->traffic->change([&] { state_->traffic->is_over = true; });
  ::TerminateProcess(state_->process.get(), 1);
  // One that is stuck inside a driver cannot even be killed, and is left behind.
  ::WaitForSingleObject(state_->process.get(), 2000);
}

void Child::send(std::string_view bytes) {
  state_->traffic->change([&] { state_->traffic->queued += bytes; });
}

bool Child::exchange(double seconds) {
  Traffic& traffic = *state_->traffic;
  const bool ended = ::WaitForSingleObject(state_->process.get(), 0) == WAIT_OBJECT_0;
  if (ended) ::GetExitCodeProcess(state_->process.get(), &state_->status);
  std::unique_lock lock(traffic.mutex);
  // The child's last output may not have arrived yet.
  traffic.changed.wait_for(lock, std::chrono::duration<double>(ended ? 1 : seconds), [&] {
    return !traffic.received.empty() || (ended && traffic.open_pipes == 0);
  });
  const bool has_news = !traffic.received.empty();
  received_ += std::exchange(traffic.received, {});
  printed_ = traffic.printed;
  return has_news || !ended;
}

std::optional<std::string> Child::crash() const {
  const DWORD status = state_->status;
  if (status < 0x80000000) return std::nullopt;
  return status == kAborted                     ? "Aborted"
         : status == EXCEPTION_ACCESS_VIOLATION ? "Access violation"
                                                : strf("Exception {:#x}", status);
}

int Child::exit_status() const { return static_cast<int>(state_->status); }

// With no dialogue and no debugger; abort() alone would look like an exit with status 3.
void expect_to_crash() {
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  ::SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* crash) -> LONG {
    return ::TerminateProcess(::GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
  });
  std::signal(SIGABRT, [](int) { ::TerminateProcess(::GetCurrentProcess(), kAborted); });
}

void on_fork(void (* /*action*/)()) {}

Parent::Parent()
    : requests_(::GetStdHandle(STD_INPUT_HANDLE)),
      replies_(
          std::bit_cast<HANDLE>(parse_integer(env(kRepliesVariable).value_or("")).value_or(0))) {
  expect_to_crash();
}

double cpu_seconds() {
  std::array<FILETIME, 4> times{};  // its start, its end, in the kernel, and outside it
  ::GetProcessTimes(::GetCurrentProcess(), times.data(), &times[1], &times[2], &times[3]);
  return static_cast<double>(std::bit_cast<std::uint64_t>(times[2]) +
                             std::bit_cast<std::uint64_t>(times[3])) /
         1e7;
}

std::optional<Memory> memory_in_use() {
  PROCESS_MEMORY_COUNTERS counters{};
  if (::K32GetProcessMemoryInfo(::GetCurrentProcess(), &counters, sizeof counters) == 0)
    return std::nullopt;
  return Memory{counters.WorkingSetSize, counters.PeakWorkingSetSize};
}

int sibling_workers(const fs::path& /*library*/) { return 0; }

void release_free_memory() { ::HeapCompact(::GetProcessHeap(), 0); }

}  // namespace whereon::os
