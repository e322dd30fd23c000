#include "providers/catalogue.hpp"

namespace whereon::providers {

Provider coreml() {
  return {
      .name = "coreml",
      .platforms = {{"macos"}, {"ios"}},
      .kinds = {DeviceKind::gpu, DeviceKind::npu, DeviceKind::cpu},
      .vendor = "apple",
      .ort_name = "CoreMLExecutionProvider",
      .install_hint = "the package onnxruntime has it on macOS: pip install onnxruntime",
      .neutral_options = {"ModelCacheDirectory", "ProfileComputePlan"},
      .cache_folder_options = {"ModelCacheDirectory"},
      .compiles = true,
  };
}

}  // namespace whereon::providers
