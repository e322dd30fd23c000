#include "os/sharing.hpp"

#include <array>
#include <random>

#include "core/format.hpp"
#include "os/windows/windows.hpp"

namespace whereon::os {
namespace {

std::uint64_t creation_of(HANDLE process) {
  std::array<FILETIME, 4> times{};
  ::GetProcessTimes(process, times.data(), &times[1], &times[2], &times[3]);
  return std::bit_cast<std::uint64_t>(times[0]);
}

}  // namespace

int process_id() { return static_cast<int>(::GetCurrentProcessId()); }

Process this_process() { return {process_id(), creation_of(::GetCurrentProcess())}; }

bool has_ended(const Process& process) {
  const Handle handle(::OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE,
                                    static_cast<DWORD>(process.id)));
  if (!handle) return ::GetLastError() == ERROR_INVALID_PARAMETER;
  return ::WaitForSingleObject(handle.get(), 0) == WAIT_OBJECT_0 ||
         (process.birth != 0 && creation_of(handle.get()) != process.birth);
}

void wait_for_end(const Process& process, std::chrono::milliseconds patience) {
  if (!has_ended(process)) ::Sleep(static_cast<DWORD>(patience.count()));
}

SharedMemory::SharedMemory(const fs::path& file, std::size_t size, bool may_create) : file_(file) {
  Handle handle =
      open_shared(file, GENERIC_READ | GENERIC_WRITE, may_create ? OPEN_ALWAYS : OPEN_EXISTING);
  if (!handle) throw_last_error();
  const Handle mapping(::CreateFileMappingW(handle.get(), nullptr, PAGE_READWRITE, 0,
                                            static_cast<DWORD>(may_create ? size : 0), nullptr));
  if (!mapping) throw_last_error();
  data_ = ::MapViewOfFile(mapping.get(), FILE_MAP_WRITE, 0, 0, size);
  if (data_ == nullptr) throw_last_error();
  handle_ = handle.release();
}

fs::path SharedMemory::address_in(int /*holder*/) const { return file_; }

fs::path make_scratch_file(const fs::path& folder) {
  fs::path file = fs::absolute(folder / strf(".whereon-{:08x}", std::random_device()()));
  // The handle stays open, so that the file goes when this process ends in any way.
  if (::CreateFileW(file.c_str(), GENERIC_READ | GENERIC_WRITE,
                    FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, CREATE_NEW,
                    FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE,
                    nullptr) == INVALID_HANDLE_VALUE)
    throw_last_error();
  return file;
}

// No orphan is started here, so nothing calls the rest.
bool start_orphan(const fs::path& /*program*/, const std::vector<std::string>& /*arguments*/) {
  return false;
}
void leave_parent() {}
void go_on_as_orphan(const std::function<void(int)>& /*announce*/) {}
void give_up_standard_error() {}
bool SharedMemory::is_alone() const { return true; }

}  // namespace whereon::os
