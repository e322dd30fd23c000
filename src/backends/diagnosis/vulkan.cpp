#include "backends/diagnosis/diagnosis.hpp"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <type_traits>

#include "os/library.hpp"

namespace whereon::backends {
namespace {

Device describe(VkPhysicalDevice handle, PFN_vkGetPhysicalDeviceProperties2 get_properties) {
  VkPhysicalDeviceDriverProperties driver{};
  driver.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES;
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver, {}};
  get_properties(handle, &all);
  Device device{.name = all.properties.deviceName};
  if (all.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_OTHER) {
    device.software = all.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    device.kind = *device.software ? DeviceKind::cpu : DeviceKind::gpu;
  }
  if (driver.driverInfo[0] != '\0') device.driver = driver.driverInfo;
  return device;
}

std::optional<Device> common_device() {
  const auto loader = os::Library::from_system("libvulkan.so.1");
  if (!loader) return std::nullopt;
#define FUNCTION(name) loader->function<std::remove_pointer_t<PFN_##name>>(#name)
  const auto create = FUNCTION(vkCreateInstance);
  const auto list = FUNCTION(vkEnumeratePhysicalDevices);
  const auto get_properties = FUNCTION(vkGetPhysicalDeviceProperties2);
#undef FUNCTION
  if (create == nullptr || list == nullptr || get_properties == nullptr) return std::nullopt;

  VkApplicationInfo application{};
  application.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO;
  application.apiVersion = VK_API_VERSION_1_2;
  VkInstanceCreateInfo request{};
  request.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
  request.pApplicationInfo = &application;
  // Kept for good: destroying it would unload drivers that the provider is about to load again.
  static VkInstance instance = VK_NULL_HANDLE;
  std::uint32_t count = 64;
  std::vector<VkPhysicalDevice> handles(count);
  if (create(&request, nullptr, &instance) != VK_SUCCESS ||
      list(instance, &count, handles.data()) < 0 || count == 0)
    return Device();
  Device common = describe(handles.front(), get_properties);
  for (std::uint32_t i = 1; i < count; ++i) {
    const Device other = describe(handles[i], get_properties);
    if (other.name != common.name) common.name.reset();
    if (other.driver != common.driver) common.driver.reset();
    if (other.kind != common.kind) common.kind.reset();
    if (other.software != common.software) common.software.reset();
  }
  return common;
}

}  // namespace

std::optional<Device> vulkan_device() {
  static const auto* const device = new auto(common_device());
  return *device;
}

}  // namespace whereon::backends
