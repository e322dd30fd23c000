#include "os/system.hpp"

namespace whereon::os {

std::string_view arch() { return WHEREON_ARCH; }

fs::path home() { return to_path(env(layout().home_variable).value_or("")); }

}  // namespace whereon::os
