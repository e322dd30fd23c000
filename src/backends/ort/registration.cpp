#include "backends/ort/options.hpp"

#include <cstdint>

#include "providers/catalogue.hpp"

namespace whereon::backends::ort {
namespace {

using providers::is_built;

struct CStrings {
  explicit CStrings(const Entries& options) : count(options.size()) {
    for (const auto& [key, value] : options) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }
  std::vector<const char*> keys, values;
  std::size_t count;
};

// Before 1.23, MIGraphX takes a struct whose layout changed between versions. Only its first two
// fields kept their place; the memory limit lies past the end of the layouts without one.
OrtMIGraphXProviderOptions old_migraphx_options(const Step& step) {
  OrtMIGraphXProviderOptions fields{};
  fields.migraphx_mem_limit = SIZE_MAX;
  for (const auto& [key, value] : step.options) {
    const auto number = parse_integer(value);
    if (!number || (key != "device_id" && key != "migraphx_fp16_enable"))
      throw Refusal(strf("the option {}={} needs ONNX Runtime 1.23 or newer", key, value));
    (key == "device_id" ? fields.device_id : fields.migraphx_fp16_enable) =
        static_cast<int>(*number);
  }
  return fields;
}

}  // namespace

// Several have calls of their own. `is_built` is a constant, so the code of an accelerator
// that is left out is not emitted.
void register_provider(const Runtime& runtime, OrtSessionOptions* options, const Step& step) {
  const OrtApi& api = *runtime.api;
  const CStrings given(step.options);
  const auto with_options = [&](auto call, auto... first) {
    runtime.check(call(first..., given.keys.data(), given.values.data(), given.count));
  };
  const auto with_struct = [&](auto create, auto update, auto append, auto release) {
    const auto fields = runtime.make(release, create);
    if (given.count > 0) with_options(update, fields.get());
    runtime.check(append(options, fields.get()));
  };
  const std::string& name = step.name;
  if (is_built("cuda") && name == "cuda") {
    return with_struct(api.CreateCUDAProviderOptions, api.UpdateCUDAProviderOptions,
                       api.SessionOptionsAppendExecutionProvider_CUDA_V2,
                       api.ReleaseCUDAProviderOptions);
  }
  if (is_built("tensorrt") && name == "tensorrt") {
    return with_struct(api.CreateTensorRTProviderOptions, api.UpdateTensorRTProviderOptions,
                       api.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                       api.ReleaseTensorRTProviderOptions);
  }
  if (is_built("rocm") && name == "rocm") {
    return with_struct(api.CreateROCMProviderOptions, api.UpdateROCMProviderOptions,
                       api.SessionOptionsAppendExecutionProvider_ROCM,
                       api.ReleaseROCMProviderOptions);
  }
  if (is_built("migraphx") && name == "migraphx" && runtime.api_version < 23) {
    const auto fields = old_migraphx_options(step);
    return runtime.check(api.SessionOptionsAppendExecutionProvider_MIGraphX(options, &fields));
  }
  if (is_built("openvino") && name == "openvino")
    return with_options(api.SessionOptionsAppendExecutionProvider_OpenVINO_V2, options);
  if (name == "coreml" && runtime.api_version < 21)
    throw Refusal(
        strf("whereon needs ONNX Runtime 1.21 or newer for CoreML, not {}", runtime.version));
  if (name == "dnnl") {
    return with_struct(api.CreateDnnlProviderOptions, api.UpdateDnnlProviderOptions,
                       api.SessionOptionsAppendExecutionProvider_Dnnl,
                       api.ReleaseDnnlProviderOptions);
  }
  if (name == "cann") {
    return with_struct(api.CreateCANNProviderOptions, api.UpdateCANNProviderOptions,
                       api.SessionOptionsAppendExecutionProvider_CANN,
                       api.ReleaseCANNProviderOptions);
  }
  if (name == "vitisai")
    return with_options(api.SessionOptionsAppendExecutionProvider_VitisAI, options);
  const auto* provider = providers::find(name);
  if (provider == nullptr) {
    return with_options(api.SessionOptionsAppendExecutionProvider, options,
                        runtime.name_of(name).value_or(name).c_str());
  }
  if (provider->generic_name.empty() || !is_built(name))
    throw Refusal(strf("this build of whereon cannot register {}", name));
  with_options(api.SessionOptionsAppendExecutionProvider, options,
               std::string(provider->generic_name).c_str());
}

void register_accelerator(const Runtime& runtime, OrtSessionOptions* options,
                          const Fitted& fitted) try {
  const auto* device = static_cast<const OrtEpDevice*>(fitted.plugin_device);
  if (device == nullptr) return register_provider(runtime, options, fitted.step);
  const CStrings given(fitted.options);
  runtime.check(runtime.api->SessionOptionsAppendExecutionProvider_V2(
      options, runtime.env, &device, 1, given.keys.data(), given.values.data(), given.count));
} catch (Refusal& refusal) {
  refusal.unregistered = fitted.step.name;
  throw;
}

}  // namespace whereon::backends::ort
