// From the hardware that a system shows to the accelerators that are worth trying.
#include "core/text.hpp"
#include "host/inspect.hpp"
#include "os/environments.hpp"
#include "providers/nvidia_libraries.hpp"
#include "providers/provider.hpp"

namespace whereon::host {
namespace {

std::vector<int> installed_majors(const Host& host, const std::vector<fs::path>& folders,
                                  std::string_view stem, int oldest, int newest) {
  std::vector<int> majors;
  for (int major = oldest; major <= newest; ++major) {
    if (os::find_in(folders, providers::nvidia_library(host.os, stem, major)))
      majors.push_back(major);
  }
  return majors;
}

}  // namespace

std::optional<std::string_view> vendor_named(std::string_view id) {
  if (id == "10de") return "nvidia";
  if (id == "1002") return "amd";
  if (id == "8086") return "intel";
  if (id == "4d4f4351") return "qualcomm";  // "QCOM", for want of a PCI bus
  return std::nullopt;
}

Hardware npu_named(std::string_view hardware_id, std::string name) {
  const std::string id = lower(hardware_id);
  const auto after = [&](std::string_view mark) {
    const auto at = id.find(mark);
    return at != std::string::npos ? id.substr(at + mark.size(), 4) : "";
  };
  const std::string vendor = after("ven_");
  Hardware npu{.vendor = std::string(mentions(id, "qcom") ? "qualcomm"
                                                          : vendor_named(vendor).value_or("other")),
               .kind = DeviceKind::npu,
               .name = std::move(name)};
  if (id.starts_with("pci")) npu.pci_id = strf("{}:{}", vendor, after("dev_"));
  return npu;
}

std::vector<Hardware> hardware_among(const std::vector<Adapter>& adapters) {
  std::vector<Hardware> devices;
  int index = -1;
  for (const auto& [name, vendor_id, device_id, is_software] : adapters) {
    ++index;  // DirectML counts a software adapter too, and then refuses it
    if (is_software || (vendor_id == 0x1414 && device_id == 0x8c)) continue;  // Basic Render Driver
    devices.push_back(
        {.vendor = std::string(vendor_named(strf("{:x}", vendor_id)).value_or("other")),
         .pci_id = strf("{:04x}:{:04x}", vendor_id, device_id),
         .name = name,
         .adapter = index});
  }
  return devices;
}

void detect_accelerators(Host& host, const std::vector<fs::path>& library_folders) {
  if (host.has_vendor("nvidia")) {
    host.nvidia = {.cuda = installed_majors(host, library_folders, "cudart", 11, 14),
                   .tensorrt = installed_majors(host, library_folders, "nvinfer", 8, 12)};
  }
  const bool has_gpu =
      std::ranges::find(host.devices, DeviceKind::gpu, &Hardware::kind) != host.devices.end();
  const providers::Machine machine{host, has_gpu,
                                   has_gpu && os::find_in(library_folders, "libvulkan.so.1")};
  for (const auto* provider : providers::ranked()) {
    if (provider->detection.is_present(machine)) host.detected.emplace_back(provider->name);
  }
}

}  // namespace whereon::host
