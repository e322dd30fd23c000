#include "providers/provider.hpp"

namespace whereon::providers {
namespace {

std::string_view migraphx_lowers_to(const Entries& options) {
  for (const std::string_view type : {"int8", "fp8", "bf16", "fp16"}) {
    if (parse_switch(option_in(options, strf("migraphx_{}_enable", type))) == true) return type;
  }
  return {};
}

}  // namespace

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
      .is_switch = [](std::string_view key) { return key.ends_with("_enable"); },
      .index_option = "device_id",
      .neutral_options = {"device_id", "migraphx_mem_limit", "migraphx_arena_extend_strategy",
                          "migraphx_model_cache_dir"},
      .lowers_to = migraphx_lowers_to,
      .cache_folder_options = {"migraphx_model_cache_dir"},
      .compiles = true,
  };
}

}  // namespace whereon::providers
