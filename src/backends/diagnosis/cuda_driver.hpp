#pragma once

#include <optional>
#include <variant>

#include <whereon/host.hpp>
#include <whereon/plan.hpp>

namespace whereon::backends {

/// Asks NVIDIA's driver about the device that a step selects. A provider registers even where it
/// has no device, so this is what tells. Empty if there is no driver library to ask.
std::optional<std::variant<Device, Failure>> ask_cuda_driver(const Step& step, const Host& host,
                                                             std::optional<int> cuda_major);

}  // namespace whereon::backends
