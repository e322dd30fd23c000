#include "providers/provider.hpp"

namespace whereon::providers {
namespace {

bool is_cuda_switch(std::string_view key) {
  return key.starts_with("enable_") || key.starts_with("use_") || key.ends_with("_enable") ||
         contains(
             Names{"has_user_compute_stream", "do_copy_in_default_stream", "prefer_nhwc",
                   "cudnn_conv_use_max_workspace", "cudnn_conv1d_pad_to_nc1d", "fuse_conv_bias"},
             key);
}

}  // namespace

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
      .is_switch = is_cuda_switch,
      .index_option = "device_id",
      .neutral_options = {"device_id", "gpu_mem_limit", "arena_extend_strategy",
                          "do_copy_in_default_stream", "has_user_compute_stream",
                          "user_compute_stream", "use_ep_level_unified_stream"},
      .replay_option = "enable_cuda_graph",
      .prefers_fp16 = true,
      .keeps_types = true,
  };
}

}  // namespace whereon::providers
