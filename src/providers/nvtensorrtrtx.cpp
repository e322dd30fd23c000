#include "providers/provider.hpp"

namespace whereon::providers {

Provider nvtensorrtrtx() {
  return {
      .name = "nvtensorrtrtx",
      .aliases = {"tensorrtrtx"},
      .platforms = {{"linux"}, {"windows"}},
      .vendor = "nvidia",
      .takes = "GPUs of compute capability 8.6, 8.9, and 12.0 or newer, but no T4, A100 or H100",
      .ort_name = "NvTensorRTRTXExecutionProvider",
      .generic_name = "NvTensorRtRtx",
      .library = "onnxruntime_providers_nv_tensorrt_rtx",
      .install_hint =
          "pip install onnxruntime-ep-nv-tensorrt-rtx, and import it once in Python, which "
          "links its libraries",
      .plugin_package = "onnxruntime_ep_nv_tensorrt_rtx",
      .plugin_library = "onnxruntime_providers_nv_tensorrt_rtx",
      .index_option = "device_id",
      .neutral_options = {"device_id", "user_compute_stream", "has_user_compute_stream",
                          "nv_runtime_cache_path"},
      .model_options = {"nv_profile_min_shapes", "nv_profile_opt_shapes", "nv_profile_max_shapes"},
      .cache_folder_options = {"nv_runtime_cache_path"},
      .compiles = true,
  };
}

}  // namespace whereon::providers
