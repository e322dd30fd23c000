// Takes the place of the library's own definition.
#include "os/system.hpp"

namespace whereon::os {

fs::path machine_root() { return env("FAKE_MACHINE").value(); }

}  // namespace whereon::os
