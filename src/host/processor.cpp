#include <fstream>
#include <set>

#include "core/text.hpp"
#include "host/inspect.hpp"

namespace whereon::host {
namespace {

// The extensions by which runtimes choose kernels, and which therefore change the numbers. Other
// flags come and go with kernel versions and microcode, and would unsettle the fingerprint.
bool selects_kernels(std::string_view flag) {
  const Names x86{"sse4_1",   "sse4_2",      "avx",         "f16c",     "fma",      "avx2",
                  "avx_vnni", "avx512f",     "avx512bw",    "avx512dq", "avx512vl", "avx512_vnni",
                  "amx_bf16", "avx512_bf16", "avx512_fp16", "amx_int8"};
  const Names arm{"asimd", "asimdhp", "asimddp", "i8mm", "bf16", "sve", "sve2", "sme", "sme2"};
  return contains(x86, flag) || contains(arm, flag);
}

// Only the first processor's entry is read: the whole file takes milliseconds on a large machine.
void read_cpuinfo(Cpus& cpus, const fs::path& file) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line) && !trim(line).empty();) {
    const auto colon = line.find(':');
    if (colon == std::string::npos) continue;
    const auto key = trim(std::string_view(line).substr(0, colon));
    const auto value = trim(std::string_view(line).substr(colon + 1));
    if (key == "model name" && !value.empty()) cpus.name = value;
    if (key != "flags" && key != "Features") continue;
    for (const auto flag : split(value, ' ')) {
      if (selects_kernels(flag)) cpus.instruction_set.emplace_back(flag);
    }
  }
  std::ranges::sort(cpus.instruction_set);
}

}  // namespace

Cpus read_processor(const fs::path& root) {
  Cpus cpus;
  read_cpuinfo(cpus, root / "proc/cpuinfo");
  std::set<std::string> cores;
  for (const auto& cpu : list_folder(root / "sys/devices/system/cpu", "cpu")) {
    if (auto siblings = read_system_file(cpu / "topology/thread_siblings_list")) {
      cores.insert(std::move(*siblings));
    }
  }
  if (!cores.empty()) cpus.physical = static_cast<int>(cores.size());
  return cpus;
}

std::optional<int> read_cores_of(const fs::path& root, const std::vector<int>& cpus) {
  std::set<std::string> cores;
  for (const int cpu : cpus) {
    auto siblings = read_system_file(
        root / strf("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    if (!siblings) return std::nullopt;
    cores.insert(std::move(*siblings));
  }
  return cores.empty() ? std::nullopt : std::optional(static_cast<int>(cores.size()));
}

int cores_touching(const std::vector<CpuSet>& cores, const std::vector<CpuSet>& sets) {
  return static_cast<int>(std::ranges::count_if(cores, [&](const CpuSet& core) {
    return std::ranges::any_of(sets, [&](const CpuSet& set) {
      return set.first == core.first && (set.second & core.second) != 0;
    });
  }));
}

// A rate is in hundredths of a percent of the whole machine. A weight caps nothing.
std::optional<double> quota_of_job(std::uint32_t flags, std::uint32_t rate, int logical_cpus) {
  constexpr std::uint32_t kEnabled = 0x1;
  constexpr std::uint32_t kHardCap = 0x4;
  constexpr std::uint32_t kLeastAndMost = 0x10;
  const std::uint32_t cap = (flags & kLeastAndMost) != 0 ? rate >> 16
                            : (flags & kHardCap) != 0    ? rate
                                                         : 0;
  if ((flags & kEnabled) == 0 || cap == 0) return std::nullopt;
  return cap * static_cast<double>(logical_cpus) / 10'000;
}

void derive_allowed(Cpus& cpus) {
  const double least =
      std::min<double>(std::min(cpus.logical, cpus.affinity.value_or(cpus.logical)),
                       cpus.quota.value_or(cpus.logical));
  cpus.allowed = std::max(1, static_cast<int>(least));
}

}  // namespace whereon::host
