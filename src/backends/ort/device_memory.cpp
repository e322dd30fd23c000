#include "backends/ort/values.hpp"

namespace whereon::backends::ort {
namespace {

std::vector<const OrtMemoryInfo*> memories_at_the_edges(const Runtime& runtime,
                                                        const OrtSession* session) {
  const OrtApi& api = *runtime.api;
  const auto inputs = runtime.ask<std::size_t>(api.SessionGetInputCount, session);
  const auto outputs = runtime.ask<std::size_t>(api.SessionGetOutputCount, session);
  std::vector<const OrtMemoryInfo*> memories(outputs + inputs);
  runtime.check(api.SessionGetMemoryInfoForOutputs(session, memories.data(), outputs));
  runtime.check(api.SessionGetMemoryInfoForInputs(session, memories.data() + outputs, inputs));
  std::erase(memories, nullptr);
  return memories;
}

}  // namespace

Location location_of(const Runtime& runtime, const OrtMemoryInfo* memory) {
  const OrtApi& api = *runtime.api;
  OrtMemoryInfoDeviceType type = OrtMemoryInfoDeviceType_CPU;
  api.MemoryInfoGetDeviceType(memory, &type);
  const std::string name = lower(runtime.ask<const char*>(api.MemoryInfoGetName, memory));
  if (type == OrtMemoryInfoDeviceType_CPU || mentions(name, "pinned")) return {};
  return {name.starts_with("cuda")     ? Location::cuda
          : name.starts_with("hip")    ? Location::rocm
          : name.starts_with("webgpu") ? Location::webgpu
                                       : Location::other,
          runtime.ask<int>(api.MemoryInfoGetId, memory)};
}

std::optional<DeviceMemory> find_device_memory(const Runtime& runtime, const OrtSession* session,
                                               const Step& step) {
  try {
    if (runtime.api_version >= 23) {
      for (const OrtMemoryInfo* memory : memories_at_the_edges(runtime, session)) {
        const Location location = location_of(runtime, memory);
        if (location.type != Location::cpu)
          return DeviceMemory{location, {memory, [](const OrtMemoryInfo*) {}}};
      }
    } else if (step.name == "cuda" || step.name == "tensorrt") {
      const auto id = static_cast<int>(
          parse_integer(providers::option_in(step.options, "device_id")).value_or(0));
      return DeviceMemory{
          {Location::cuda, id},
          runtime.make(runtime.api->ReleaseMemoryInfo, runtime.api->CreateMemoryInfo, "Cuda",
                       OrtDeviceAllocator, id, OrtMemTypeDefault)};
    }
  } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): it still runs on the CPU's memory
  }
  return std::nullopt;
}

}  // namespace whereon::backends::ort
