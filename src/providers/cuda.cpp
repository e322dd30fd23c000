#include "providers/provider.hpp"

namespace whereon::providers {

Provider cuda() {
  return {
      .name = "cuda",
      .platforms = {{"linux"}, {"windows"}},
      .vendor = "nvidia",
      .detection = {.is_present = [](const Machine& host) { return host.has_vendor("nvidia"); },
                    .rank = 20},
      .ort_name = "CUDAExecutionProvider",
      .library = "onnxruntime_providers_cuda",
      .install_hint = "to get this provider: pip install \"onnxruntime-gpu[cuda,cudnn]\"",
      .index_option = "device_id",
      .neutral_options = {"device_id", "gpu_mem_limit", "arena_extend_strategy",
                          "do_copy_in_default_stream", "has_user_compute_stream",
                          "user_compute_stream", "use_ep_level_unified_stream"},
      .prefers_fp16 = true,
      .keeps_types = true,
  };
}

}  // namespace whereon::providers
