#pragma once

#include <memory>
#include <optional>

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// An accelerator's own memory. `info` is valid as long as the session.
struct DeviceMemory {
  Location location;
  std::shared_ptr<const OrtMemoryInfo> info;
};

/// The memory in which the session's first accelerator takes inputs or makes outputs; empty for
/// one that works in the CPU's.
std::optional<DeviceMemory> find_device_memory(const Runtime& runtime, const OrtSession* session,
                                               const Step& step);

Location location_of(const Runtime& runtime, const OrtMemoryInfo* memory);

}  // namespace whereon::backends::ort
