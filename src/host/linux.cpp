#include "core/text.hpp"
#include "host/inspect.hpp"
#include "os/system.hpp"

namespace whereon::host {

void read_hardware(Host& host, const std::vector<fs::path>& library_folders) {
  host.cpus = read_processor(os::machine_root());
  // Under an emulator that file describes the host.
  if (host.arch == "aarch64" && contains(host.cpus.instruction_set, "sse4_2"))
    host.cpus.name.reset();
  read_accelerators(host, os::machine_root(), library_folders);
}

std::optional<double> current_quota() { return read_cpu_quota(os::machine_root()); }

}  // namespace whereon::host
