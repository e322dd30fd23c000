#include "providers/provider.hpp"

namespace whereon::providers {

Provider webgpu() {
  return {
      .name = "webgpu",
      .detection = {.is_present =
                        [](const Machine& host) {
                          return host.has_gpu && (host.os != "linux" || host.has_vulkan);
                        },
                    .rank = 90},
      .ort_name = "WebGpuExecutionProvider",
      .generic_name = "WebGPU",
      .install_hint = "to get this provider: pip install onnxruntime-ep-webgpu",
      .plugin_package = "onnxruntime_ep_webgpu",
      .plugin_library = "onnxruntime_providers_webgpu",
      .neutral_options = {"validationMode", "storageBufferCacheMode", "uniformBufferCacheMode",
                          "defaultBufferCacheMode", "queryResolveBufferCacheMode"},
      .replay_option = "enableGraphCapture",
      .keeps_types = true,
  };
}

}  // namespace whereon::providers
