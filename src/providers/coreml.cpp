#include "providers/provider.hpp"

namespace whereon::providers {

namespace {

// Under any other choice CoreML decides for each part of a model, and does not say how.
std::optional<DeviceKind> coreml_kind(const Entries& options) {
  if (option_in(options, "MLComputeUnits") == "CPUOnly") return DeviceKind::cpu;
  return std::nullopt;
}

// Only the newer format has types. The older one is fp32 on the CPU alone.
std::string_view coreml_lowers_to(const Entries& options) {
  const bool keeps_types = option_in(options, "ModelFormat") == "MLProgram" &&
                           option_in(options, "AllowLowPrecisionAccumulationOnGPU") != "1";
  return keeps_types || coreml_kind(options) == DeviceKind::cpu ? "" : "fp16";
}

void ask_coreml_for_fp32(Entries& options) {
  if (!coreml_lowers_to(options).empty()) options.emplace("ModelFormat", "MLProgram");
}

}  // namespace

Provider coreml() {
  return {
      .name = "coreml",
      .platforms = {{"macos"}, {"ios"}},
      .kinds = {DeviceKind::gpu, DeviceKind::npu, DeviceKind::cpu},
      .vendor = "apple",
      .detection = {.is_present = [](const Machine& host) { return host.os == "macos"; },
                    .rank = 60},
      .ort_name = "CoreMLExecutionProvider",
      .generic_name = "CoreML",
      .install_hint = "to get this provider on macOS: pip install onnxruntime",
      .kind_from = coreml_kind,
      .neutral_options = {"ModelCacheDirectory", "ProfileComputePlan"},
      .lowers_to = coreml_lowers_to,
      .ask_for_fp32 = ask_coreml_for_fp32,
      .cache_folder_options = {"ModelCacheDirectory"},
      .caches_by_path = true,
      .compiles = true,
  };
}

}  // namespace whereon::providers
