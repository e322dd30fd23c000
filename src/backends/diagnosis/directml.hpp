#pragma once

#include <variant>

#include <whereon/host.hpp>
#include <whereon/plan.hpp>

#include "core/files.hpp"

namespace whereon::backends {

/// Loads the DirectML.dll that came with the runtime, or else the system's, and returns its path.
/// The runtime would load it only when it is first called, and crash if it cannot.
std::variant<fs::path, Failure> load_directml(const fs::path& runtime_folder);

/// The adapter that a step selects.
std::variant<Device, Failure> directml_device(const Step& step, const Host& host);

}  // namespace whereon::backends
