#include "host/inspect.hpp"
#include "os/system.hpp"

namespace whereon::host {

void read_hardware(Host& host, const std::vector<fs::path>& library_folders) {
  host.cpus = read_processor(os::machine_root());
  // Arm's kernels name no processor, so a name is that of an emulator's host.
  if (host.arch == "aarch64") host.cpus.name.reset();
  read_accelerators(host, os::machine_root(), library_folders);
}

std::optional<double> current_quota() { return read_cpu_quota(os::machine_root()); }

}  // namespace whereon::host
