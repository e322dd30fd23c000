#include <sched.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <array>

#include "core/text.hpp"
#include "host/inspect.hpp"
#include "os/system.hpp"

namespace whereon::host {
namespace {

// Without VNNI int8 sums need other kernels, so this asks the processor, as the runtime does.
bool is_without_vnni() {
#ifdef __x86_64__
  std::array<unsigned, 4> first{};
  std::array<unsigned, 4> second{};
  __get_cpuid_count(7, 0, first.data(), &first[1], &first[2], &first[3]);
  if (first[0] >= 1) __get_cpuid_count(7, 1, second.data(), &second[1], &second[2], &second[3]);
  return (first[2] & bit_AVX512VNNI) == 0 && (second[0] & bit_AVXVNNI) == 0;
#else
  return false;
#endif
}

}  // namespace

void read_hardware(Host& host, const std::vector<fs::path>& library_folders) {
  host.cpus = read_processor(os::machine_root());
  // Under an emulator that file describes the host.
  if (host.arch == "aarch64" && contains(host.cpus.instruction_set, "sse4_2"))
    host.cpus.name.reset();
  if (os::machine_root() == "/" && is_without_vnni())
    std::erase_if(host.cpus.instruction_set,
                  [](const auto& each) { return mentions(each, "vnni"); });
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
