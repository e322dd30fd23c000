#include <sys/sysctl.h>

#include <array>

#include "core/text.hpp"
#include "host/inspect.hpp"

namespace whereon::host {
namespace {

// Empty for zero, as for a name that this system does not know.
std::optional<int> sysctl_number(const std::string& name) {
  std::int64_t value = 0;  // some have 32 bits, which fill its low half
  std::size_t size = sizeof value;
  if (::sysctlbyname(name.c_str(), &value, &size, nullptr, 0) != 0 || value <= 0)
    return std::nullopt;
  return static_cast<int>(value);
}

std::optional<std::string> sysctl_text(const char* name) {
  std::array<char, 256> text{};
  std::size_t size = text.size() - 1;
  if (::sysctlbyname(name, text.data(), &size, nullptr, 0) != 0) return std::nullopt;
  return text.data();
}

}  // namespace

void read_hardware(Host& host, const std::vector<fs::path>& library_folders) {
  Cpus& cpus = host.cpus;
  cpus.name = sysctl_text("machdep.cpu.brand_string");
  cpus.logical = sysctl_number("hw.activecpu").value_or(1);
  cpus.physical = sysctl_number("hw.physicalcpu");
  if (sysctl_number("hw.nperflevels") > 1)
    cpus.performance = sysctl_number("hw.perflevel0.physicalcpu");
  // As Linux names them.
  const Entries features{{"neon", "asimd"},
                         {"arm.FEAT_FP16", "asimdhp"},
                         {"arm.FEAT_DotProd", "asimddp"},
                         {"arm.FEAT_I8MM", "i8mm"},
                         {"arm.FEAT_BF16", "bf16"},
                         {"arm.FEAT_SME", "sme"},
                         {"arm.FEAT_SME2", "sme2"},
                         {"avx1_0", "avx"},
                         {"avx2_0", "avx2"},
                         {"fma", "fma"},
                         {"avx512f", "avx512f"}};
  for (const auto& [key, feature] : features) {
    if (sysctl_number("hw.optional." + key)) cpus.instruction_set.push_back(feature);
  }
  // Every Apple processor has both, but a virtual machine is not given the Neural Engine.
  if (host.arch == "aarch64") {
    host.devices.push_back({.vendor = "apple", .name = cpus.name});
    if (!sysctl_number("kern.hv_vmm_present")) host.devices.push_back({"apple", DeviceKind::npu});
  }
  detect_accelerators(host, library_folders);
}

void read_affinity(Cpus& /*cpus*/) {}

std::optional<double> current_quota() { return std::nullopt; }

}  // namespace whereon::host
