#include "core/text.hpp"
#include "host/inspect.hpp"
#include "os/system.hpp"

namespace whereon::host {
namespace {

std::optional<std::string> bound_driver(const fs::path& device) {
  std::error_code error;
  const fs::path driver = fs::read_symlink(device / "driver", error);
  return error ? std::nullopt : std::optional(utf8(driver.filename()));
}

// Intel's devices each have a file of their own; the other vendors compute through a shared one.
std::optional<std::string> intel_node(std::string_view vendor, const fs::path& device) {
  if (vendor != "intel") return std::nullopt;
  for (const auto& node : list_folder(device / "drm", "renderD"))
    return "/dev/dri/" + utf8(node.filename());
  for (const auto& node : list_folder(device / "accel"))
    return "/dev/accel/" + utf8(node.filename());
  return std::nullopt;
}

bool is_jetson(const fs::path& root) {
  return std::ranges::any_of(
      Names{"etc/nv_tegra_release", "dev/nvmap", "dev/nvhost-gpu", "sys/module/nvgpu"},
      [&](auto sign) { return is_present(root / sign); });
}

// A container in WSL has the driver's library in a folder of the Windows driver's.
bool has_cuda_through_wsl(const fs::path& root, std::vector<fs::path> folders) {
  if (is_present(root / "usr/lib/wsl/lib/libcuda.so.1")) return true;
  if (!is_present(root / "dev/dxg")) return false;
  append(folders, list_folder(root / "usr/lib/wsl/drivers"));
  return std::ranges::any_of(folders, [](const fs::path& folder) {
    return is_present(folder / "libcuda.so.1") || is_present(folder / "libcuda.so.1.1");
  });
}

void check_access(Hardware& device, const fs::path& root) {
  const auto under_root = [&](std::string_view node) { return root / node.substr(1); };
  if (device.vendor == "amd") device.node = "/dev/kfd";
  if (device.vendor == "nvidia") {
    const bool is_wsl = is_present(root / "dev/dxg") && !is_present(root / "dev/nvidiactl");
    device.node = is_jetson(root) ? "/dev/nvmap" : is_wsl ? "/dev/dxg" : "/dev/nvidiactl";
  }
  if (!device.node) return;
  const fs::path node = under_root(*device.node);
  device.access = !is_present(node)              ? "missing"
                  : os::may_read_and_write(node) ? "granted"
                                                 : "denied";
}

// These attributes are served from the kernel's memory, so a sleeping GPU stays asleep.
std::vector<Hardware> read_pci_devices(const fs::path& root) {
  std::vector<Hardware> devices;
  for (const auto& device : list_folder(root / "sys/bus/pci/devices")) {
    const std::string type = read_system_file(device / "class").value_or("");
    const bool display = type.starts_with("0x03");
    if (!display && !type.starts_with("0x1200")) continue;  // 0x1200: processing accelerator
    const std::string vendor_id = read_system_file(device / "vendor").value_or("");
    const auto vendor = vendor_named(replace_all(vendor_id, "0x", ""));
    if (!vendor) continue;
    const auto driver = bound_driver(device);
    const bool is_npu = !display && driver == "intel_vpu";
    if (!display && !is_npu && *vendor == "intel") continue;  // QuickAssist, FPGAs
    const std::string id = vendor_id + ":" + read_system_file(device / "device").value_or("");
    devices.push_back({std::string(*vendor), is_npu ? DeviceKind::npu : DeviceKind::gpu,
                       replace_all(id, "0x", ""), driver, intel_node(*vendor, device)});
  }
  return devices;
}

// Systems on a chip, sandboxes and WSL show no PCI bus.
void add_devices_without_pci(Host& host, const fs::path& root,
                             const std::vector<fs::path>& library_folders) {
  const auto add = [&](const char* vendor, DeviceKind kind, const Names& signs) {
    const auto present = [&](std::string_view sign) { return is_present(root / sign); };
    if (!host.has_vendor(vendor) && std::ranges::any_of(signs, present)) {
      host.devices.push_back({vendor, kind});
    }
  };
  add("nvidia", DeviceKind::gpu, {"dev/nvidiactl"});
  if (!host.has_vendor("nvidia") &&
      (is_jetson(root) || has_cuda_through_wsl(root, library_folders)))
    host.devices.push_back({"nvidia"});
  add("amd", DeviceKind::gpu, {"dev/kfd"});
  add("qualcomm", DeviceKind::npu, {"dev/fastrpc-cdsp", "dev/fastrpc-cdsp-secure"});
}

}  // namespace

void read_accelerators(Host& host, const fs::path& root,
                       const std::vector<fs::path>& library_folders) {
  host.devices = read_pci_devices(root);
  add_devices_without_pci(host, root, library_folders);
  for (Hardware& device : host.devices) check_access(device, root);
  host.container =
      std::ranges::any_of(Names{".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io"},
                          [&](auto sign) { return is_present(root / sign); });

  detect_accelerators(host, library_folders);
  if (host.nvidia)
    host.nvidia->driver_version = read_system_file(root / "sys/module/nvidia/version");
}

}  // namespace whereon::host
