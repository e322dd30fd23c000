#include "providers/provider.hpp"

namespace whereon::providers {

namespace {

// Under any other choice CoreML decides for each part of a model, and does not say how.
std::optional<DeviceKind> coreml_kind(const Entries& options) {
  const auto units = options.find("MLComputeUnits");
  if (units != options.end() && units->second == "CPUOnly") return DeviceKind::cpu;
  return std::nullopt;
}

}  // namespace

Provider coreml() {
  return {
      .name = "coreml",
      .platforms = {{"macos"}, {"ios"}},
      .kinds = {DeviceKind::gpu, DeviceKind::npu, DeviceKind::cpu},
      .vendor = "apple",
      .detection = {.is_present = [](const Machine& host) { return host.os == "macos"; },
                    .rank = 60},
      .ort_name = "CoreMLExecutionProvider",
      .generic_name = "CoreML",
      .install_hint = "to get this provider on macOS: pip install onnxruntime",
      .kind_from = coreml_kind,
      .neutral_options = {"ModelCacheDirectory", "ProfileComputePlan"},
      .cache_folder_options = {"ModelCacheDirectory"},
      .compiles = true,
  };
}

}  // namespace whereon::providers
