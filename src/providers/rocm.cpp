#include "providers/provider.hpp"

namespace whereon::providers {

Provider rocm() {
  return {
      .name = "rocm",
      .vendor = "amd",
      .detection = {.is_present =
                        [](const Machine& host) {
                          return host.os == "linux" && host.has_vendor("amd");
                        },
                    .rank = 40},
      .ort_name = "ROCMExecutionProvider",
      .library = "onnxruntime_providers_rocm",
      .install_hint =
          "ONNX Runtime dropped ROCm in 1.23: pip install onnxruntime-migraphx, and use migraphx",
      .index_option = "device_id",
      .neutral_options = {"device_id", "gpu_mem_limit", "arena_extend_strategy"},
      .keeps_types = true,
  };
}

}  // namespace whereon::providers
