#include "providers/catalogue.hpp"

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
      .ort_name = "CoreMLExecutionProvider",
      .install_hint = "the package onnxruntime has it on macOS: pip install onnxruntime",
      .kind_from = coreml_kind,
      .neutral_options = {"ModelCacheDirectory", "ProfileComputePlan"},
      .cache_folder_options = {"ModelCacheDirectory"},
      .compiles = true,
  };
}

}  // namespace whereon::providers
