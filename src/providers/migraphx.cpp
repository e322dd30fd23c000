#include "providers/provider.hpp"

namespace whereon::providers {

Provider migraphx() {
  return {
      .name = "migraphx",
      .vendor = "amd",
      .detection = {.is_present =
                        [](const Machine& host) {
                          return host.os == "linux" && host.has_vendor("amd");
                        },
                    .rank = 30},
      .ort_name = "MIGraphXExecutionProvider",
      .generic_name = "MIGraphX",
      .library = "onnxruntime_providers_migraphx",
      .install_hint = "to get this provider: pip install onnxruntime-migraphx",
      .index_option = "device_id",
      .neutral_options = {"device_id", "migraphx_mem_limit", "migraphx_arena_extend_strategy",
                          "migraphx_model_cache_dir"},
      .cache_folder_options = {"migraphx_model_cache_dir"},
      .compiles = true,
  };
}

}  // namespace whereon::providers
