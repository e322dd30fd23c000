#include "providers/provider.hpp"

namespace whereon::providers {
namespace {

// Left alone, OpenVINO computes on the CPU.
void aim(Entries& options, std::optional<DeviceKind> kind, std::optional<int> index) {
  if (index) options.emplace("device_type", strf("GPU.{}", *index));
  if (kind) options.emplace("device_type", upper(to_string(*kind)));
}

std::optional<DeviceKind> kind_from(const Entries& options) {
  const std::string type = option_in(options, "device_type", "CPU");
  for (const auto kind : {DeviceKind::cpu, DeviceKind::gpu, DeviceKind::npu}) {
    if (lower(type).starts_with(to_string(kind))) return kind;
  }
  return std::nullopt;  // AUTO, MULTI and HETERO choose for themselves
}

// The precision is an option, or else ends the device's name, as in "GPU_FP32".
std::string_view openvino_lowers_to(const Entries& options) {
  const std::string type = option_in(options, "device_type");
  const std::string precision = option_in(options, "precision");
  if (mentions(type, "NPU")) return "fp16";
  const std::string config = option_in(options, "load_config");
  if (contains(Names{"FP32", "ACCURACY"}, precision) || type.ends_with("_FP32") ||
      mentions(lower(config), R"("f32")") || mentions(config, "ACCURACY") ||
      kind_from(options) == DeviceKind::cpu)
    return {};
  return kind_from(options) == DeviceKind::gpu || precision == "FP16" ? "fp16" : "bf16";
}

// An NPU refuses it.
void ask_openvino_for_fp32(Entries& options) {
  const std::string type = option_in(options, "device_type");
  if (kind_from(options) != DeviceKind::npu && !mentions(type, "_"))
    options.emplace("precision", "FP32");
}

}  // namespace

Provider openvino() {
  return {
      .name = "openvino",
      .kinds = {DeviceKind::gpu, DeviceKind::npu, DeviceKind::cpu},
      .vendor = "intel",
      .detection = {.is_present = [](const Machine& host) { return host.has_vendor("intel"); },
                    .rank = 70},
      .ort_name = "OpenVINOExecutionProvider",
      .library = "onnxruntime_providers_openvino",
      .install_hint =
          "pip install onnxruntime-ep-openvino (a plugin, for Intel hardware), or the whole "
          "runtime onnxruntime-openvino",
      .plugin_package = "onnxruntime_ep_openvino",
      .plugin_library = "onnxruntime_providers_openvino_plugin",
      .booleans_as_words = true,
      .is_switch =
          [](std::string_view key) {
            return key.starts_with("enable_") || key.starts_with("disable_");
          },
      .aim = aim,
      .kind_from = kind_from,
      .neutral_options = {"cache_dir", "model_priority", "num_of_threads"},
      .model_options = {"reshape_input", "layout", "enable_causallm", "cache_dir"},
      .lowers_to = openvino_lowers_to,
      .ask_for_fp32 = ask_openvino_for_fp32,
      .cache_folder_options = {"cache_dir"},
      .compiles = true,
  };
}

}  // namespace whereon::providers
