#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <whereon/device.hpp>
#include <whereon/host.hpp>

namespace whereon::backends {

/// "NVIDIA" for "nvidia".
std::string vendor_label(std::string_view vendor);

/// What keeps this process from a vendor's hardware, its absence included. It explains a failure
/// and never predicts one: drivers make some of their device files only when first used.
std::optional<Failure> hardware_obstacle(const Host& host, std::string_view vendor);

}  // namespace whereon::backends
