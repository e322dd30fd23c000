#include "providers/provider.hpp"

namespace whereon::providers {

Provider nvtensorrtrtx() {
  return {
      .name = "nvtensorrtrtx",
      .aliases = {"tensorrtrtx"},
      .platforms = {{"linux"}, {"windows"}},
      .vendor = "nvidia",
      .ort_name = "NvTensorRTRTXExecutionProvider",
      .install_hint = "pip install onnxruntime-ep-nv-tensorrt-rtx",
      .plugin_package = "onnxruntime_ep_nv_tensorrt_rtx",
      .plugin_library = "onnxruntime_providers_nv_tensorrt_rtx",
      .compiles = true,
  };
}

}  // namespace whereon::providers
