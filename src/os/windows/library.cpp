#include "os/library.hpp"

#include "core/text.hpp"
#include "os/dependencies.hpp"
#include "os/system.hpp"
#include "os/windows/windows.hpp"

namespace whereon::os {
namespace {

constexpr DWORD kLongestPath = 32768;

fs::path file_of(HMODULE module) {
  std::wstring text(kLongestPath, L'\0');
  text.resize(::GetModuleFileNameW(module, text.data(), kLongestPath));
  return text;
}

fs::path folder_from(UINT(WINAPI* ask)(wchar_t*, UINT)) {
  std::wstring text(MAX_PATH, L'\0');
  text.resize(std::min<UINT>(ask(text.data(), MAX_PATH), MAX_PATH));
  return text;
}

// What it needs is taken from its own folder, the program's or the system's, never from the working
// directory. A failure shows no dialogue.
HMODULE load_by_path(const fs::path& path) {
  DWORD mode = 0;
  ::SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  HMODULE module =
      ::LoadLibraryExW(fs::absolute(path).make_preferred().c_str(), nullptr,
                       LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const DWORD error = ::GetLastError();
  ::SetThreadErrorMode(mode, nullptr);
  ::SetLastError(error);
  return module;
}

// Loads those that are on the PATH. Windows does not say which one is missing, so this does.
void load_dependencies(const fs::path& library, const std::vector<std::string>& needed) {
  std::vector<std::string> missing;
  const auto none = [](const std::string&) { return std::vector<fs::path>(); };
  for (const auto& [file, path, problem] : find_dependencies(library, needed, none)) {
    if (path) {
      load_by_path(*path);
    } else {
      missing.push_back(problem ? strf("{} ({})", file, *problem) : file);
    }
  }
  if (missing.empty()) return;
  const std::string list = join(missing);
  const bool lacks_runtime = mentions(lower(list), "msvcp1") || mentions(lower(list), "vcruntime1");
  throw LibraryError(strf("it needs {}, which cannot be found{}", list,
                          lacks_runtime ? "; install Microsoft's Visual C++ Redistributable" : ""));
}

}  // namespace

Library Library::open(const fs::path& path) {
  const LibraryHeader header = read_library_header(path);
  HMODULE module = load_by_path(path);
  if (module == nullptr) {
    load_dependencies(path, header.needed);
    module = load_by_path(path);
  }
  if (module != nullptr) return Library(module);
  const auto error = static_cast<int>(::GetLastError());
  throw LibraryError(strf("it could not be loaded: {} (error {})",
                          trim(std::system_category().message(error)), error));
}

Library Library::program() { return Library(::GetModuleHandleW(nullptr)); }

std::optional<Library> Library::if_loaded(const std::string& file_name) {
  HMODULE module = nullptr;
  if (::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, widen(file_name).c_str(), &module) == 0)
    return std::nullopt;
  return Library(module);
}

fs::path Library::path() const { return file_of(static_cast<HMODULE>(handle_)); }

void* Library::symbol(const char* function) const {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle_), function));
}

// The loader itself turns a crash in a library's start into an error.
void try_libraries_in_a_child() {}

fs::path module_holding(const void* address) {
  HMODULE module = nullptr;
  if (::GetModuleHandleExW(
          GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
          static_cast<const wchar_t*>(address), &module) == 0)
    return {};
  std::error_code error;  // package managers put links to programs on the PATH
  const fs::path file = file_of(module);
  return fs::is_symlink(file, error) ? fs::canonical(file, error) : file;
}

bool belongs_to_system(const fs::path& library) {
  const auto plain = [](const fs::path& path) {
    return to_path(lower(utf8(path.lexically_normal())));
  };
  return is_within(plain(library), plain(folder_from(::GetSystemWindowsDirectoryW)));
}

std::vector<fs::path> system_library_folders() {
  return folders_in(strf("{};{}", utf8(folder_from(::GetSystemDirectoryW)),
                         replace_all(env("PATH").value_or(""), "\"", "")));
}

}  // namespace whereon::os
