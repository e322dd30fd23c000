#include "os/folder.hpp"

#include "os/windows/windows.hpp"
// These need windows.h first.
#include <aclapi.h>
#include <sddl.h>

#include "core/text.hpp"
#include "os/system.hpp"

namespace whereon::os {
namespace {

struct LocalFreer {
  void operator()(void* memory) const { ::LocalFree(memory); }
};
using Local = std::unique_ptr<void, LocalFreer>;

std::string text_of(PSID sid) {
  wchar_t* text = nullptr;
  if (::ConvertSidToStringSidW(sid, &text) == 0) return {};
  const Local owned(text);
  return narrow(text);
}

std::string this_user() {
  HANDLE token = nullptr;
  if (::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &token) == 0) return {};
  const Handle owned(token);
  std::array<TOKEN_USER, 16> user{};  // with room for what the first points to
  DWORD size = 0;
  return ::GetTokenInformation(token, TokenUser, user.data(), sizeof user, &size) != 0
             ? text_of(user[0].User.Sid)
             : "";
}

}  // namespace

std::optional<fs::path> cache_home() { return folder_in_env("LOCALAPPDATA"); }

std::optional<fs::path> data_home() { return cache_home(); }

void make_private_folder(const fs::path& folder) {
  if (is_folder(folder)) return;
  if (folder.has_relative_path()) make_private_folder(folder.parent_path());
  // All rights for this user, the system and the administrators, and nothing inherited.
  const std::wstring rights =
      widen(strf("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)", this_user()));
  SECURITY_ATTRIBUTES attributes{sizeof attributes, nullptr, FALSE};
  if (::ConvertStringSecurityDescriptorToSecurityDescriptorW(
          rights.c_str(), SDDL_REVISION_1, &attributes.lpSecurityDescriptor, nullptr) == 0)
    throw_last_error();
  const Local owned(attributes.lpSecurityDescriptor);
  if (::CreateDirectoryW(folder.c_str(), &attributes) != 0) return;
  if (::GetLastError() != ERROR_ALREADY_EXISTS) throw_last_error();
  if (!is_folder(folder)) throw std::system_error(std::make_error_code(std::errc::not_a_directory));
}

bool is_trustworthy(const fs::path& folder) {
  constexpr ACCESS_MASK kChanges = FILE_ADD_FILE | FILE_ADD_SUBDIRECTORY | FILE_DELETE_CHILD |
                                   WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
  PSID owner = nullptr;
  ACL* rights = nullptr;
  void* descriptor = nullptr;
  if (::GetNamedSecurityInfoW(folder.c_str(), SE_FILE_OBJECT,
                              OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                              nullptr, &rights, nullptr, &descriptor) != ERROR_SUCCESS)
    return false;
  const Local owned(descriptor);
  // The others are the system, the administrators, and two names for the owner.
  const std::vector<std::string> trusted{this_user(), "S-1-5-18", "S-1-5-32-544", "S-1-3-0",
                                         "S-1-3-4"};
  if (rights == nullptr || !contains(trusted, text_of(owner))) return false;
  void* entry = nullptr;
  for (DWORD index = 0; ::GetAce(rights, index, &entry) != 0; ++index) {
    auto& grant = *static_cast<ACCESS_ALLOWED_ACE*>(entry);
    if (grant.Header.AceType == ACCESS_ALLOWED_ACE_TYPE && (grant.Mask & kChanges) != 0 &&
        !contains(trusted, text_of(&grant.SidStart)))
      return false;
  }
  return true;
}

void flush_to_disk(const fs::path& file) {
  const Handle handle = open_shared(file, GENERIC_WRITE);
  if (!handle || ::FlushFileBuffers(handle.get()) == 0) throw_last_error();
}

void stamp_next_write(const fs::path& /*file*/) {}

// A handle on the folder would keep its holder from removing it, so a named event stands for it.
std::unique_ptr<FolderLock> FolderLock::try_to_take(const fs::path& folder) {
  const std::wstring event = L"Global\\" + folder.filename().native();
  Handle handle(::CreateEventW(nullptr, FALSE, FALSE, event.c_str()));
  if (!handle || ::GetLastError() == ERROR_ALREADY_EXISTS || !is_folder(folder)) return nullptr;
  return std::make_unique<FolderLock>(FolderLock{std::move(handle)});
}

}  // namespace whereon::os
