#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/export.hpp>

namespace whereon {

struct Cpus {
  int logical = 1;
  std::optional<int> physical{};
  /// CPUs in this process's affinity mask.
  std::optional<int> affinity{};
  /// The tightest cgroup quota, or the job object's cap, in CPUs.
  std::optional<double> quota{};
  /// The minimum of `logical`, `affinity` and the whole CPUs of `quota`; at least 1.
  int allowed = 1;
  std::optional<std::string> name{};
  /// The instruction set extensions that runtimes use to choose kernels.
  std::vector<std::string> instruction_set{};
  /// The physical cores of the fastest kind, if the system distinguishes kinds. On Windows, all
  /// but the low-power cores that have no L3 cache.
  std::optional<int> performance{};
  /// The physical cores in the affinity mask, where that leaves some CPUs out.
  std::optional<int> affinity_cores{};
};

/// A GPU or NPU that the system shows, whether or not it can be used.
struct Hardware {
  /// "nvidia", "amd", "intel", "qualcomm", "apple", or on Windows "other".
  std::string vendor{};
  DeviceKind kind = DeviceKind::gpu;
  /// Vendor and device, as in "10de:2330".
  std::optional<std::string> pci_id{};
  /// The kernel driver bound to it.
  std::optional<std::string> driver{};
  /// The device file used for computing, and whether this process may open the file:
  /// "granted", "denied" or "missing".
  std::optional<std::string> node{};
  std::optional<std::string> access{};
  std::optional<std::string> name{};
  /// The index among Windows's adapters, which is N in `directml:N`.
  std::optional<int> adapter{};
};

/// NVIDIA's software, as detected from files.
struct Nvidia {
  std::optional<std::string> driver_version{};
  /// The major versions that are installed.
  std::vector<int> cuda{};
  std::vector<int> tensorrt{};
};

/// A machine as plain data, which can be saved and planned for elsewhere.
struct WHEREON_API Host {
  std::string os{};
  std::string arch{};
  Cpus cpus{};
  /// The accelerators whose hardware is present.
  std::vector<std::string> detected{};
  std::vector<Hardware> devices{};
  std::optional<Nvidia> nvidia{};
  /// The process appears to run in a container.
  bool container = false;

  bool has_vendor(std::string_view vendor) const {
    return std::ranges::find(devices, vendor, &Hardware::vendor) != devices.end();
  }

  /// This machine. No driver is started.
  static Host current();

  static Host load(const std::filesystem::path& file);
  void save(const std::filesystem::path& file) const;

  static Host from_json(std::string_view text);
  std::string to_json() const;
};

}  // namespace whereon
