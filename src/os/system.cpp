#include "os/system.hpp"

namespace whereon::os {

std::string_view arch() { return WHEREON_ARCH; }

fs::path home() { return to_path(env(layout().home_variable).value_or("")); }

std::optional<fs::path> folder_in_env(const char* variable) {
  const fs::path folder = to_path(env(variable).value_or(""));
  return folder.is_absolute() ? std::optional(folder) : std::nullopt;
}

}  // namespace whereon::os
