#pragma once

#include <optional>
#include <vector>

#include <whereon/host.hpp>

#include "core/files.hpp"

namespace whereon::host {

// Each system has a file with these three.

/// Fills all but `os`, `arch` and the limits on the CPUs.
void read_hardware(Host& host, const std::vector<fs::path>& library_folders);
/// In CPUs.
std::optional<double> current_quota();
/// Fills `affinity`, and `affinity_cores` where the mask leaves CPUs out.
void read_affinity(Cpus& cpus);

// The same on every system, and so tested on any.

/// A display adapter as DXGI describes it.
struct Adapter {
  std::string name;
  std::uint32_t vendor_id = 0;
  std::uint32_t device_id = 0;
  bool is_software = false;
};

/// From an ID of a Windows device, such as "PCI\VEN_8086&DEV_7D1D&SUBSYS_0001".
Hardware npu_named(std::string_view hardware_id, std::string name);

/// A processor group, and a mask of its CPUs.
using CpuSet = std::pair<int, std::uint64_t>;
/// How many of the cores have a CPU in any of the sets.
int cores_touching(const std::vector<CpuSet>& cores, const std::vector<CpuSet>& sets);

std::vector<Hardware> hardware_among(const std::vector<Adapter>& adapters);

/// From the two words of a job object's CPU rate control.
std::optional<double> quota_of_job(std::uint32_t flags, std::uint32_t rate, int logical_cpus);

/// By its PCI number, in hexadecimal.
std::optional<std::string_view> vendor_named(std::string_view id);

/// Fills `detected` and `nvidia` from `os` and `devices`.
void detect_accelerators(Host& host, const std::vector<fs::path>& library_folders);

/// Sets `allowed` from the other fields.
void derive_allowed(Cpus& cpus);

// Linux's /proc, /sys and /dev are read under `root`, so that tests can build any machine.

/// The processor's name, physical cores and instruction set.
Cpus read_processor(const fs::path& root);

/// The physical cores that these CPUs belong to.
std::optional<int> read_cores_of(const fs::path& root, const std::vector<int>& cpus);

/// The tightest CPU quota of this process's cgroups and their parents, v1 or v2, in CPUs.
std::optional<double> read_cpu_quota(const fs::path& root);

/// Fills `devices`, `nvidia`, `detected` and `container`.
void read_accelerators(Host& host, const fs::path& root,
                       const std::vector<fs::path>& library_folders);

}  // namespace whereon::host
