#include "providers/catalogue.hpp"

namespace whereon::providers {

Provider webgpu() {
  return {
      .name = "webgpu",
      .ort_name = "WebGpuExecutionProvider",
      .install_hint = "the package onnxruntime-ep-webgpu has it: pip install onnxruntime-ep-webgpu",
      .plugin_package = "onnxruntime_ep_webgpu",
      .plugin_library = "onnxruntime_providers_webgpu",
      .neutral_options = {"validationMode", "storageBufferCacheMode", "uniformBufferCacheMode",
                          "defaultBufferCacheMode", "queryResolveBufferCacheMode"},
  };
}

}  // namespace whereon::providers
