#include "registry/backends.hpp"

namespace whereon::backends {

#define WHEREON_BACKENDS(ROW) ROW(ort) WHEREON_OTHER_BACKENDS(ROW)

// Each is defined in the folder of its name.
#define WHEREON_DECLARE(backend) \
  namespace backend {            \
  BackendInfo backend_info();    \
  }
WHEREON_BACKENDS(WHEREON_DECLARE)

const std::vector<BackendInfo>& all() {
  const auto entry = [](BackendInfo info, const char* name, const char* key, auto library) {
    info.name = name;
    info.library_key = key;
    info.library = library;
    return info;
  };
#define WHEREON_ENTRY(backend) \
  entry(backend::backend_info(), #backend, #backend "_library", &Settings::backend##_library),
  static const auto* const backends = new std::vector{WHEREON_BACKENDS(WHEREON_ENTRY)};
  return *backends;
}

const BackendInfo& named(std::string_view name) {
  return all().at(std::ranges::find(all(), name, &BackendInfo::name) - all().begin());
}

bool BackendInfo::drives(std::string_view provider) const {
  if (providers::find(provider) == nullptr) return takes_plugins;
  return provider == "cpu" || contains(accelerators, provider);
}

bool BackendInfo::has_bf16_on(std::string_view os, std::string_view arch) const {
  return std::ranges::any_of(bf16_on,
                             [&](const auto& each) { return each.os == os && each.arch == arch; });
}

}  // namespace whereon::backends
