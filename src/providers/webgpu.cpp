#include "providers/catalogue.hpp"

namespace whereon::providers {

Provider webgpu() {
  return {
      .name = "webgpu",
      .ort_name = "WebGpuExecutionProvider",
      .install_hint = "the package onnxruntime-ep-webgpu has it: pip install onnxruntime-ep-webgpu",
      .neutral_options = {"validationMode", "storageBufferCacheMode", "uniformBufferCacheMode",
                          "defaultBufferCacheMode", "queryResolveBufferCacheMode"},
  };
}

}  // namespace whereon::providers
