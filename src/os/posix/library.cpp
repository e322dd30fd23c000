#include "os/library.hpp"

#include <dlfcn.h>

#include "core/text.hpp"
#include "os/posix/posix.hpp"

namespace whereon::os {

Library Library::open(const fs::path& path) {
  read_library_header(path);
  const fs::path absolute = fs::absolute(path);  // a bare name would start the loader's own search
  before_loading(absolute);
  void* handle = ::dlopen(absolute.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw LibraryError(strf("it could not be loaded: {}", ::dlerror()));
  return Library(handle);
}

Library Library::program() { return Library(RTLD_DEFAULT); }

std::optional<Library> Library::if_loaded(const std::string& file_name) {
  void* handle = ::dlopen(file_name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? std::optional(Library(handle)) : std::nullopt;
}

void* Library::symbol(const char* name) const { return ::dlsym(handle_, name); }

bool belongs_to_system(const fs::path& /*library*/) { return false; }

}  // namespace whereon::os
