// What `exec` puts into every process, through LD_PRELOAD. It needs only the C library, and loads
// whereon once a program asks ONNX Runtime for its functions. Its symbols have no version, and so
// serve for every version of the runtime's.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "preload/stand_in.hpp"

#define WHEREON_EXPORT extern "C" __attribute__((visibility("default")))

namespace {

constexpr const char* kEntry = "OrtGetApiBase";
constexpr const char* kAppend = "OrtSessionOptionsAppendExecutionProvider_";
constexpr std::size_t kMostRuntimes = 4;

using Lookup = void* (*)(void*, const char*);
using Entry = const OrtApiBase* (*)();

Lookup real_dlsym() {
  static Lookup known = nullptr;
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"}) {
    if (known == nullptr) known = reinterpret_cast<Lookup>(::dlvsym(RTLD_NEXT, "dlsym", version));
  }
  return known;
}

Dl_info module_of(const void* address) {
  Dl_info info{};
  if (address != nullptr) ::dladdr(address, &info);
  return info;
}

bool is_ours(const void* address) {
  return module_of(address).dli_fbase == module_of(kEntry).dli_fbase;
}

// In a loaded library, or in those that it depends on.
void* find_in(const char* file, const char* name) {
  void* library = file != nullptr ? ::dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return nullptr;
  void* found = real_dlsym()(library, name);
  ::dlclose(library);
  return is_ours(found) ? nullptr : found;
}

// The loader is locked while it lists its libraries, so each is searched afterwards.
void* find_anywhere(const char* name) {
  struct Wanted {
    int left;
    std::array<char, PATH_MAX> file;
  };
  const auto copy_name = [](dl_phdr_info* library, std::size_t /*size*/, void* data) {
    auto& wanted = *static_cast<Wanted*>(data);
    std::snprintf(wanted.file.data(), wanted.file.size(), "%s", library->dlpi_name);
    return wanted.left-- == 0 ? 1 : 0;
  };
  for (int index = 1;; ++index) {
    Wanted wanted{index, {}};
    if (::dl_iterate_phdr(copy_name, &wanted) == 0) return nullptr;
    if (void* found = find_in(wanted.file.data(), name)) return found;
  }
}

// What `caller` would have got without this library.
void* real_for(const void* caller, const char* name) {
  void* found = find_in(module_of(caller).dli_fname, name);
  return found != nullptr ? found : real_dlsym()(RTLD_NEXT, name);
}

void* real_called_by(const void* caller, const char* name) {
  void* found = real_for(caller, name);
  return found != nullptr ? found : find_anywhere(name);
}

// It lies two folders above this library.
void* whereon_library() {
  static void* library = nullptr;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, [] {
    const char* own = module_of(kEntry).dli_fname;
    std::array<char, PATH_MAX> file{};
    std::snprintf(file.data(), file.size(), "%.*s/../../" WHEREON_STAND_IN,
                  static_cast<int>(std::strrchr(own, '/') - own), own);
    library = ::dlopen(file.data(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr)
      std::fprintf(stderr, "whereon: error: ONNX Runtime runs without whereon: %s\n", ::dlerror());
  });
  return library;
}

template <class Function>
Function* whereon_function(const char* name) {
  void* library = whereon_library();
  return library != nullptr ? reinterpret_cast<Function*>(real_dlsym()(library, name)) : nullptr;
}

std::array<const OrtApiBase*, kMostRuntimes> runtimes{};

template <std::size_t kSlot>
const OrtApi* get_api(std::uint32_t version) noexcept {
  auto* stand_in = whereon_function<decltype(whereon_stand_in_for)>("whereon_stand_in_for");
  const OrtApiBase* table = stand_in != nullptr ? stand_in(runtimes[kSlot]) : nullptr;
  return (table != nullptr ? table : runtimes[kSlot])->GetApi(version);
}

template <std::size_t kSlot>
const OrtApiBase* get_base() {
  static constexpr OrtApiBase kBase{get_api<kSlot>,
                                    []() noexcept { return runtimes[kSlot]->GetVersionString(); }};
  return &kBase;
}

constexpr std::array<Entry, kMostRuntimes> kEntries{get_base<0>, get_base<1>, get_base<2>,
                                                    get_base<3>};

Entry entry_in_place_of(void* real) {
  const auto entry = reinterpret_cast<Entry>(real);
  const OrtApiBase* base = entry();
  if (base == nullptr) return entry;
  for (std::size_t slot = 0; slot < kMostRuntimes; ++slot) {
    const OrtApiBase* known = nullptr;
    if (__atomic_compare_exchange_n(&runtimes[slot], &known, base, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST)) {
      // The table points into it, and Go unloads what it has opened.
      ::dlopen(module_of(real).dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
    if (known == nullptr || known == base) return kEntries[slot];
  }
  std::fputs("whereon: error: one more copy of ONNX Runtime runs without whereon\n", stderr);
  return entry;
}

template <class Argument>
OrtStatus* append(const void* caller, const char* name, OrtSessionOptions* options,
                  Argument argument, int number, const char* text) {
  auto* stand_in = whereon_function<decltype(whereon_stand_in_append)>("whereon_stand_in_append");
  if (stand_in != nullptr && stand_in(options, name + std::strlen(kAppend), number, text))
    return nullptr;
  using Append = OrtStatus* (*)(OrtSessionOptions*, Argument);
  const auto real = reinterpret_cast<Append>(real_called_by(caller, name));
  return real != nullptr ? real(options, argument)
                         : runtimes[0]->GetApi(1)->CreateStatus(ORT_FAIL, "no such provider");
}

// Kept apart, so that `dlsym` needs no frame.
[[gnu::noinline]] void* runtime_symbol(void* library, const char* name, const void* caller) {
  const bool is_entry = std::strcmp(name, kEntry) == 0;
  void* real = library == RTLD_NEXT ? nullptr : real_dlsym()(library, name);
  if (library == RTLD_NEXT || is_ours(real)) real = real_for(caller, name);
  if (real == nullptr) return nullptr;
  void* ours = is_entry ? reinterpret_cast<void*>(entry_in_place_of(real))
                        : real_dlsym()(RTLD_DEFAULT, name);
  ::dlerror();
  return is_ours(ours) ? ours : real;
}

}  // namespace

WHEREON_EXPORT const OrtApiBase* OrtGetApiBase() noexcept {
  const void* caller = __builtin_return_address(0);
  void* real = real_called_by(caller, kEntry);
  if (real == nullptr) return nullptr;
  const bool is_own_call = module_of(real).dli_fbase == module_of(caller).dli_fbase;
  return (is_own_call ? reinterpret_cast<Entry>(real) : entry_in_place_of(real))();
}

// The C library goes by the address that this returns to, so the last call must be a jump. That is
// why this file is always optimised, and never instrumented.
WHEREON_EXPORT void* dlsym(void* library, const char* name) noexcept {
  const auto starts_with = [name](const char* start) {  // a sanitizer's strcmp may not be ready
    std::size_t at = 0;
    while (start[at] != 0 && name[at] == start[at]) ++at;
    return start[at] == 0;
  };
  if (starts_with(kEntry) || starts_with(kAppend))
    return runtime_symbol(library, name, __builtin_return_address(0));
  return real_dlsym()(library, name);
}

// For whereon's own use of a runtime, which must not come back to it.
WHEREON_EXPORT const OrtApiBase* whereon_preload_runtime_under(const OrtApiBase* base) {
  for (std::size_t slot = 0; slot < kMostRuntimes; ++slot) {
    if (kEntries[slot]() == base) return runtimes[slot];
  }
  return base;
}

// Java and C# call these by name.
// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function
#define WHEREON_APPEND(provider, Argument, ...)                                           \
  WHEREON_EXPORT OrtStatus* OrtSessionOptionsAppendExecutionProvider_##provider(          \
      OrtSessionOptions* options, Argument argument) noexcept {                           \
    return append(__builtin_return_address(0), __func__, options, argument, __VA_ARGS__); \
  }
// NOLINTEND(bugprone-macro-parentheses)
WHEREON_APPEND(CPU, int, argument, nullptr)
WHEREON_APPEND(CUDA, int, argument, nullptr)
WHEREON_APPEND(Dnnl, int, argument, nullptr)
WHEREON_APPEND(MIGraphX, int, argument, nullptr)
WHEREON_APPEND(OpenVINO, const char*, 0, argument)
WHEREON_APPEND(ROCM, int, argument, nullptr)
WHEREON_APPEND(Tensorrt, int, argument, nullptr)
