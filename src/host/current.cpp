#include <algorithm>

#include "host/inspect.hpp"
#include "os/environments.hpp"
#include "os/system.hpp"

namespace whereon {
namespace {

Host this_machine() {
  Host host{std::string(os::name()), std::string(os::arch())};
  host::read_hardware(host, os::nvidia_library_folders(os::python_package_folders()));
  std::ranges::sort(host.cpus.instruction_set);
  return host;
}

}  // namespace

Host Host::current() {
  // The hardware is read once. The limits are read each time: workers are pinned after they start.
  static const auto* const hardware = new Host(this_machine());
  Host host = *hardware;
  host::read_affinity(host.cpus);
  host.cpus.quota = host::current_quota();
  host::derive_allowed(host.cpus);
  return host;
}

}  // namespace whereon
