#include "os/system.hpp"

namespace whereon::os {

fs::path machine_root() { return "/"; }

}  // namespace whereon::os
