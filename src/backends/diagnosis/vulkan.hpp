#pragma once

#include <optional>
#include <vector>

#include <whereon/device.hpp>

namespace whereon::backends {

/// The devices that Vulkan shows, among which WebGPU chooses on Linux. Empty if there is no Vulkan
/// loader to ask.
std::optional<std::vector<Device>> vulkan_devices();

}  // namespace whereon::backends
