#include "os/file.hpp"

#include <algorithm>
#include <utility>

#include "os/output.hpp"
#include "os/windows/windows.hpp"

namespace whereon::os {
namespace {

constexpr std::size_t kLongestTransfer = 1 << 30;

std::uint64_t in_nanoseconds(LARGE_INTEGER time) {
  constexpr std::int64_t kYear1970 = 116'444'736'000'000'000;
  return static_cast<std::uint64_t>(time.QuadPart - kYear1970) * 100;
}

std::optional<FileStamp> stamp_of_handle(HANDLE handle) {
  BY_HANDLE_FILE_INFORMATION file{};
  FILE_BASIC_INFO times{};
  if (::GetFileInformationByHandle(handle, &file) == 0 ||
      ::GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times) == 0)
    return std::nullopt;
  const auto whole = [](DWORD high, DWORD low) { return (std::uint64_t{high} << 32) | low; };
  // FAT has no time of change.
  const LARGE_INTEGER changed =
      times.ChangeTime.QuadPart != 0 ? times.ChangeTime : times.LastWriteTime;
  return FileStamp{whole(file.nFileSizeHigh, file.nFileSizeLow),
                   {file.dwVolumeSerialNumber, whole(file.nFileIndexHigh, file.nFileIndexLow),
                    in_nanoseconds(times.LastWriteTime), in_nanoseconds(changed)}};
}

bool remove_when_closed(std::intptr_t handle, bool wanted) {
  FILE_DISPOSITION_INFO disposition{static_cast<BOOLEAN>(wanted)};
  return ::SetFileInformationByHandle(as_handle(handle), FileDispositionInfo, &disposition,
                                      sizeof disposition) != 0;
}

}  // namespace

Handle open_shared(const fs::path& path, DWORD access, DWORD disposition) {
  HANDLE handle =
      ::CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    nullptr, disposition, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return Handle(handle != INVALID_HANDLE_VALUE ? handle : nullptr);
}

std::size_t read_some(HANDLE from, void* into, std::size_t size, OVERLAPPED* at) {
  DWORD count = 0;
  return ::ReadFile(from, into, static_cast<DWORD>(std::min(size, kLongestTransfer)), &count, at) !=
                 0
             ? count
             : 0;
}

bool write_all(HANDLE to, std::string_view bytes) {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const auto piece = bytes.substr(0, kLongestTransfer);
    if (::WriteFile(to, piece.data(), static_cast<DWORD>(piece.size()), &count, nullptr) == 0)
      return false;
  }
  return true;
}

std::optional<FileStamp> stamp_of(const fs::path& path) {
  const Handle handle = open_shared(path, FILE_READ_ATTRIBUTES);
  return handle ? stamp_of_handle(handle.get()) : std::nullopt;
}

bool stamps_every_write(const fs::path& /*path*/) { return true; }

File::File(const fs::path& path) {
  Handle handle = open_shared(path, GENERIC_READ);
  if (!handle) throw_last_error();
  const auto stamp =
      ::GetFileType(handle.get()) == FILE_TYPE_DISK ? stamp_of_handle(handle.get()) : std::nullopt;
  if (!stamp || is_folder(path))
    throw std::system_error(
        std::make_error_code(stamp ? std::errc::is_a_directory : std::errc::invalid_seek));
  stamp_ = *stamp;
  handle_ = as_number(handle.release());
}

File::~File() { ::CloseHandle(as_handle(handle_)); }

FileStamp File::stamp_now() const {
  return stamp_of_handle(as_handle(handle_)).value_or(FileStamp());
}

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    OVERLAPPED at{};
    at.Offset = static_cast<DWORD>(offset);
    at.OffsetHigh = static_cast<DWORD>(offset >> 32);
    const std::size_t count = read_some(as_handle(handle_), into.data(), into.size(), &at);
    if (count == 0) throw_last_error();
    offset += count;
    into = into.subspan(count);
  }
}

NewFile::NewFile(fs::path target, fs::path temporary)
    : target_(std::move(target)), temporary_(std::move(temporary)) {
  Handle handle = open_shared(temporary_, GENERIC_WRITE | DELETE, CREATE_NEW);
  if (!handle) throw_last_error();
  handle_ = as_number(handle.release());
  has_name_ = !remove_when_closed(handle_, true);
}

NewFile::~NewFile() {
  if (handle_ != -1) ::CloseHandle(as_handle(handle_));
  if (has_name_) ::DeleteFileW(temporary_.c_str());
}

void NewFile::write(std::string_view bytes) const {
  if (!write_all(as_handle(handle_), bytes)) throw_last_error();
}

void NewFile::commit() {
  if (is_present(target_) && ::FlushFileBuffers(as_handle(handle_)) == 0) throw_last_error();
  if (!has_name_ && !remove_when_closed(handle_, false)) throw_last_error();
  has_name_ = true;
  ::CloseHandle(as_handle(std::exchange(handle_, -1)));
  // A virus scanner or an indexer may hold either file for a moment.
  for (int tries = 20;
       ::MoveFileExW(temporary_.c_str(), target_.c_str(), MOVEFILE_REPLACE_EXISTING) == 0;) {
    if (--tries == 0) throw_last_error();
    ::Sleep(25);
  }
  has_name_ = false;
}

}  // namespace whereon::os
