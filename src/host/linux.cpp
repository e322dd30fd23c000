#include <sched.h>

#include <array>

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

std::optional<int> cores_in_affinity_mask() {
  std::array<cpu_set_t, 8> mask{};
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return std::nullopt;
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < 8 * sizeof mask; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return read_cores_of(os::machine_root(), cpus);
}

std::optional<double> current_quota() { return read_cpu_quota(os::machine_root()); }

}  // namespace whereon::host
