#include "os/system.hpp"

#include "os/windows/windows.hpp"
// These need windows.h first.
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cwchar>

#include "core/text.hpp"

namespace whereon::os {
namespace {

std::atomic<bool> interrupted{false};
UINT earlier_code_page = 0;

HANDLE handle_of(Stream stream) {
  return ::GetStdHandle(stream == Stream::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

}  // namespace

std::string_view name() { return "windows"; }

const Layout& layout() {
  static constexpr Layout kLayout{
      "",     ".dll",        ".exe",         ';',
      "PATH", "USERPROFILE", "Library\\bin", {"bin", "bin\\x64", "bin\\x86_64"}};
  return kLayout;
}

// Those of main() are in the system's code page, and have lost what that lacks.
std::vector<std::string> arguments(int count, char** /*words*/) {
  wchar_t** wide = ::CommandLineToArgvW(::GetCommandLineW(), &count);
  if (wide == nullptr) throw_last_error();
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(narrow(wide[i]));
  ::LocalFree(static_cast<void*>(wide));
  return words;
}

std::optional<std::string> env(const char* variable) {
  const std::wstring key = widen(variable);
  std::wstring value(::GetEnvironmentVariableW(key.c_str(), nullptr, 0), L'\0');
  if (value.empty()) return std::nullopt;
  value.resize(
      ::GetEnvironmentVariableW(key.c_str(), value.data(), static_cast<DWORD>(value.size())));
  return narrow(value);
}

// Their names ignore case here.
Entries env_starting_with(std::string_view prefix) {
  const std::shared_ptr<wchar_t> block(::GetEnvironmentStringsW(), ::FreeEnvironmentStringsW);
  Entries found;
  for (const wchar_t* entry = block.get(); entry != nullptr && *entry != 0;
       entry += std::wcslen(entry) + 1) {
    const std::string text = narrow(entry);
    const auto equals = text.find('=', 1);
    const std::string key = upper(text.substr(0, equals));
    if (equals != std::string::npos && key.starts_with(prefix))
      found.emplace(key, text.substr(equals + 1));
  }
  return found;
}

// The C library sets the process's variable along with its own copy.
void set_env_default(const char* variable, const char* value) {
  if (!env(variable)) ::_putenv_s(variable, value);
}

bool may_read_and_write(const fs::path& path) {
  return static_cast<bool>(open_shared(path, GENERIC_READ | GENERIC_WRITE));
}

bool is_terminal(Stream stream) {
  DWORD mode = 0;
  return ::GetConsoleMode(handle_of(stream), &mode) != 0 &&
         (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

void prepare_command() {
  ::SetDllDirectoryW(L"");
  for (const Stream stream : {Stream::output, Stream::error}) {
    if (DWORD mode = 0; ::GetConsoleMode(handle_of(stream), &mode) != 0) {
      ::SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    } else {
      ::_setmode(::_fileno(stream == Stream::output ? stdout : stderr), _O_BINARY);
    }
  }
  // The code page is the console's, which outlives this process.
  earlier_code_page = ::GetConsoleOutputCP();
  if (::SetConsoleOutputCP(CP_UTF8) != 0)
    std::atexit([] { ::SetConsoleOutputCP(earlier_code_page); });
}

void defer_interrupts() {
  ::SetConsoleCtrlHandler([](DWORD) -> BOOL { return interrupted.exchange(true) ? FALSE : TRUE; },
                          TRUE);
}

bool was_interrupted() { return interrupted; }

void obey_interrupt() {
  if (interrupted) std::exit(static_cast<int>(CONTROL_C_EXIT));
}

}  // namespace whereon::os
