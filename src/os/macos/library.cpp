#include "os/library.hpp"

#include <dlfcn.h>
#include <mach-o/dyld.h>

#include "core/text.hpp"
#include "os/posix/posix.hpp"
#include "os/system.hpp"

namespace whereon::os {

// Apple's frameworks do not start in a child that was only forked.
void try_libraries_in_a_child() {}
void before_loading(const fs::path& /*library*/) {}

fs::path Library::path() const {
  for (std::uint32_t index = ::_dyld_image_count(); index-- > 0;) {
    const char* file = ::_dyld_get_image_name(index);
    void* handle = file != nullptr ? ::dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (handle != nullptr) ::dlclose(handle);
    if (handle == handle_) return file;
  }
  return {};
}

fs::path module_holding(const void* address) {
  Dl_info info{};
  std::error_code ignored;
  return ::dladdr(address, &info) != 0 ? fs::canonical(info.dli_fname, ignored) : fs::path();
}

std::vector<fs::path> system_library_folders() {
  return folders_in(strf("{}:{}:/opt/homebrew/lib:/usr/local/lib:/opt/local/lib",
                         env(layout().library_path_variable).value_or(""),
                         env("DYLD_FALLBACK_LIBRARY_PATH").value_or("")));
}

}  // namespace whereon::os
