#include "os/system.hpp"

#include "os/windows/windows.hpp"
// These need windows.h first.
#include <fcntl.h>
#include <intrin.h>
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
  return open_shared(path, GENERIC_READ | GENERIC_WRITE) != nullptr;
}

int logical_cpus() {
  return std::max(1, static_cast<int>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

// A job's mask shows in its processes'. A mask covers one group of 64, and a whole one limits
// nothing.
std::optional<int> cpus_in_affinity_mask() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (::GetProcessAffinityMask(::GetCurrentProcess(), &own, &all) == 0) return std::nullopt;
  return own == 0 || own == all ? logical_cpus() : std::popcount(own);
}

std::vector<std::string> cpu_features() {
  std::vector<std::string> features;
#if defined(_M_X64) || defined(__x86_64__)
  // One counts only if the system also saves the registers that it uses.
  constexpr DWORD64 kAvx = 0x4;
  constexpr DWORD64 kAvx512 = 0xe0;
  constexpr DWORD64 kAmx = 0x60000;
  const auto add = [&](int leaf, int subleaf, int word, int bit, DWORD64 state,
                       const char* feature) {
    std::array<int, 4> words{};
    __cpuidex(words.data(), 0, 0);
    if (words[0] < leaf || (::GetEnabledXStateFeatures() & state) != state) return;
    __cpuidex(words.data(), leaf, subleaf);
    if (((words[word] >> bit) & 1) != 0) features.emplace_back(feature);
  };
  add(1, 0, 2, 19, 0, "sse4_1");
  add(1, 0, 2, 20, 0, "sse4_2");
  add(1, 0, 2, 28, kAvx, "avx");
  add(1, 0, 2, 29, kAvx, "f16c");
  add(1, 0, 2, 12, kAvx, "fma");
  add(7, 0, 1, 5, kAvx, "avx2");
  add(7, 1, 0, 4, kAvx, "avx_vnni");
  add(7, 0, 1, 16, kAvx512, "avx512f");
  add(7, 0, 1, 17, kAvx512, "avx512dq");
  add(7, 0, 1, 30, kAvx512, "avx512bw");
  add(7, 0, 1, 31, kAvx512, "avx512vl");
  add(7, 0, 2, 11, kAvx512, "avx512_vnni");
  add(7, 1, 0, 5, kAvx512, "avx512_bf16");
  add(7, 0, 3, 23, kAvx512, "avx512_fp16");
  add(7, 0, 3, 22, kAmx, "amx_bf16");
  add(7, 0, 3, 25, kAmx, "amx_int8");
#else
  // The numbers are winnt.h's PF_ARM constants, of which older SDKs lack some.
  for (const auto& [number, feature] : {std::pair(29, "asimd"),
                                        {43, "asimddp"},
                                        {46, "sve"},
                                        {47, "sve2"},
                                        {66, "i8mm"},
                                        {67, "asimdhp"},
                                        {68, "bf16"}}) {
    if (::IsProcessorFeaturePresent(number) != 0) features.emplace_back(feature);
  }
#endif
  return features;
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
