#pragma once

#include <optional>
#include <vector>

#include <whereon/host.hpp>

#include "core/files.hpp"

// Reads a machine from its /proc, /sys and /dev under `root`, so that tests can build any machine.
namespace whereon::host {

/// The processor's name, physical cores and instruction set.
Cpus read_processor(const fs::path& root);

/// The tightest CPU quota of this process's cgroups and their parents, v1 or v2, in CPUs.
std::optional<double> read_cpu_quota(const fs::path& root);

/// Sets `allowed` from the other fields.
void derive_allowed(Cpus& cpus);

/// Fills `devices`, `nvidia`, `detected` and `container`.
void read_accelerators(Host& host, const fs::path& root,
                       const std::vector<fs::path>& library_folders);

}  // namespace whereon::host
