#pragma once

// What the fakes and the tests need of the system.
#include <cstdlib>
#include <filesystem>

#ifdef _WIN32
#include <windows.h>

#define FAKE_EXPORT __declspec(dllexport)
#define FAKE_RUNTIME_EXPORT  // the runtime's header declares it first, so runtime.def exports it

inline void set_variable(const char* name, const char* value) {
  _putenv_s(name, value != nullptr ? value : "");
}

inline void* function_in(const std::filesystem::path& library, const char* name) {
  HMODULE module = LoadLibraryExW(std::filesystem::absolute(library).make_preferred().c_str(),
                                  nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  return module != nullptr && name != nullptr
             ? reinterpret_cast<void*>(GetProcAddress(module, name))
             : module;
}

inline std::filesystem::path file_holding(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, static_cast<const wchar_t*>(address),
                     &module);
  std::wstring file(4096, 0);
  file.resize(GetModuleFileNameW(module, file.data(), 4096));
  return file;
}
#else
#include <dlfcn.h>

#define FAKE_EXPORT [[gnu::visibility("default")]]
#define FAKE_RUNTIME_EXPORT FAKE_EXPORT

/// Null unsets it.
inline void set_variable(const char* name, const char* value) {
  value != nullptr ? setenv(name, value, 1) : unsetenv(name);
}

/// Without a name, null only if the library does not load.
inline void* function_in(const std::filesystem::path& library, const char* name) {
  void* module = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  return module != nullptr && name != nullptr ? dlsym(module, name) : module;
}

inline std::filesystem::path file_holding(const void* address) {
  Dl_info self{};
  dladdr(address, &self);
  return self.dli_fname;
}
#endif
