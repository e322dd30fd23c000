#include "providers/catalogue.hpp"

namespace whereon::providers {

Provider migraphx() {
  return {
      .name = "migraphx",
      .vendor = "amd",
      .ort_name = "MIGraphXExecutionProvider",
      .library = "onnxruntime_providers_migraphx",
      .install_hint = "the package onnxruntime-migraphx has it: pip install onnxruntime-migraphx",
      .index_option = "device_id",
      .neutral_options = {"device_id", "migraphx_mem_limit", "migraphx_arena_extend_strategy",
                          "migraphx_model_cache_dir"},
      .cache_folder_options = {"migraphx_model_cache_dir"},
      .compiles = true,
  };
}

}  // namespace whereon::providers
