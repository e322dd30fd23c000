#include <sys/auxv.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <array>

#include "core/text.hpp"
#include "host/inspect.hpp"
#include "os/process.hpp"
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

// The bits are those of arm64's <asm/hwcap.h>.
std::vector<std::string> arm_features() {
  std::vector<std::string> features;
  const auto add = [&](unsigned long word, int bit, const char* feature) {
    if (((::getauxval(word) >> bit) & 1) != 0) features.emplace_back(feature);
  };
  add(AT_HWCAP, 1, "asimd");
  add(AT_HWCAP, 10, "asimdhp");
  add(AT_HWCAP, 20, "asimddp");
  add(AT_HWCAP, 22, "sve");
  add(AT_HWCAP2, 1, "sve2");
  add(AT_HWCAP2, 13, "i8mm");
  add(AT_HWCAP2, 14, "bf16");
  add(AT_HWCAP2, 23, "sme");
  add(AT_HWCAP2, 37, "sme2");
  return features;
}

}  // namespace

void read_hardware(Host& host, const std::vector<fs::path>& library_folders) {
  host.cpus = read_processor(os::machine_root());
  host.cpus.logical = std::max(1, static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)));
  if (host.arch == "aarch64") {  // under an emulator /proc/cpuinfo describes the host
    if (contains(host.cpus.instruction_set, "sse4_2")) host.cpus.name.reset();
    if (auto own = arm_features(); !own.empty()) host.cpus.instruction_set = std::move(own);
  }
  if (os::machine_root() == "/" && is_without_vnni())
    std::erase_if(host.cpus.instruction_set,
                  [](const auto& each) { return mentions(each, "vnni"); });
  read_accelerators(host, os::machine_root(), library_folders);
}

void read_affinity(Cpus& cpus) {
  const std::vector<int> allowed = os::cpus_allowed_for(0);
  if (allowed.empty()) return;
  cpus.affinity = static_cast<int>(allowed.size());
  if (cpus.affinity < cpus.logical)
    cpus.affinity_cores = read_cores_of(os::machine_root(), allowed);
}

std::optional<double> current_quota() { return read_cpu_quota(os::machine_root()); }

}  // namespace whereon::host
