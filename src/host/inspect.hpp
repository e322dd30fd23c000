#pragma once

#include <optional>
#include <vector>

#include <whereon/host.hpp>

#include "core/files.hpp"

namespace whereon::host {

// Each system has a file with these two.

/// Fills all but `os`, `arch`, the logical CPUs and the limits on them.
void read_hardware(Host& host, const std::vector<fs::path>& library_folders);
/// In CPUs.
std::optional<double> current_quota();

// The same on every system, and so tested on any.

/// A display adapter as DXGI describes it.
struct Adapter {
  std::string name;
  std::uint32_t vendor_id = 0;
  std::uint32_t device_id = 0;
  bool is_software = false;
};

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

/// The tightest CPU quota of this process's cgroups and their parents, v1 or v2, in CPUs.
std::optional<double> read_cpu_quota(const fs::path& root);

/// Fills `devices`, `nvidia`, `detected` and `container`.
void read_accelerators(Host& host, const fs::path& root,
                       const std::vector<fs::path>& library_folders);

}  // namespace whereon::host
