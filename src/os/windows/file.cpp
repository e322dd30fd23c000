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

bool remove_when_closed(const Handle& file, bool wanted) {
  FILE_DISPOSITION_INFO disposition{static_cast<BOOLEAN>(wanted)};
  return ::SetFileInformationByHandle(file.get(), FileDispositionInfo, &disposition,
                                      sizeof disposition) != 0;
}

}  // namespace

Handle::~Handle() {
  if (*this) ::CloseHandle(native_);
}

void throw_last_error() {
  throw std::system_error(static_cast<int>(::GetLastError()), std::system_category());
}

Handle open_shared(const fs::path& path, DWORD access, DWORD disposition) {
  HANDLE handle =
      ::CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    nullptr, disposition, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return Handle(handle != INVALID_HANDLE_VALUE ? handle : nullptr);
}

bool read_all(HANDLE from, std::span<std::byte> into, std::optional<std::uint64_t> at) {
  DWORD count = 0;
  for (std::size_t have = 0; have < into.size(); have += count) {
    const std::uint64_t offset = at.value_or(0) + have;
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32);
    const auto size = static_cast<DWORD>(std::min(into.size() - have, kLongestTransfer));
    if (::ReadFile(from, &into[have], size, &count, at ? &place : nullptr) == 0 || count == 0)
      return false;
  }
  return true;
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

File::File(const fs::path& path) : handle_(open_shared(path, GENERIC_READ)) {
  if (!handle_) throw_last_error();
  const bool is_on_disk = ::GetFileType(handle_.get()) == FILE_TYPE_DISK;
  const auto stamp = is_on_disk ? stamp_of_handle(handle_.get()) : std::nullopt;
  if (!stamp || is_folder(path))
    throw std::system_error(
        std::make_error_code(stamp ? std::errc::is_a_directory : std::errc::invalid_seek));
  stamp_ = *stamp;
}

FileStamp File::stamp_now() const { return stamp_of_handle(handle_.get()).value_or(FileStamp()); }

NewFile::NewFile(fs::path target, fs::path temporary)
    : target_(std::move(target)),
      temporary_(std::move(temporary)),
      handle_(open_shared(temporary_, GENERIC_WRITE | DELETE, CREATE_NEW)) {
  if (!handle_) throw_last_error();
  has_name_ = !remove_when_closed(handle_, true);
}

void NewFile::commit() {
  if (is_present(target_) && ::FlushFileBuffers(handle_.get()) == 0) throw_last_error();
  if (!has_name_ && !remove_when_closed(handle_, false)) throw_last_error();
  has_name_ = true;
  handle_ = Handle();
  // A virus scanner or an indexer may hold either file for a moment.
  for (int tries = 20;
       ::MoveFileExW(temporary_.c_str(), target_.c_str(), MOVEFILE_REPLACE_EXISTING) == 0;) {
    if (--tries == 0) throw_last_error();
    ::Sleep(25);
  }
  has_name_ = false;
}

}  // namespace whereon::os
