#include "host/inspect.hpp"
#include "os/environments.hpp"
#include "os/system.hpp"

namespace whereon {
namespace {

Host read_hardware() {
  Host host{std::string(os::name()), std::string(os::arch()),
            host::read_processor(os::machine_root())};
  host.cpus.logical = os::logical_cpus();
  host::read_accelerators(host, os::machine_root(),
                          os::nvidia_library_folders(os::python_package_folders()));
  return host;
}

}  // namespace

Host Host::current() {
  // The hardware is read once. The limits are read each time: workers are pinned after they start.
  static const auto* const hardware = new Host(read_hardware());
  Host host = *hardware;
  host.cpus.affinity = os::cpus_in_affinity_mask();
  host.cpus.quota = host::read_cpu_quota(os::machine_root());
  host::derive_allowed(host.cpus);
  return host;
}

}  // namespace whereon
