#include "backends/ort/options.hpp"

#include <cstdint>

#include "providers/catalogue.hpp"

namespace whereon::backends::ort {
namespace {

using providers::is_built;

class Registration {
 public:
  Registration(const Runtime& runtime, OrtSessionOptions* options, const Step& step)
      : runtime_(runtime), api_(*runtime.api), options_(options), step_(step) {
    for (const auto& [key, value] : step.options) {
      keys_.push_back(key.c_str());
      values_.push_back(value.c_str());
    }
  }

  void cuda() const {
    with_struct(api_.CreateCUDAProviderOptions, api_.UpdateCUDAProviderOptions,
                api_.SessionOptionsAppendExecutionProvider_CUDA_V2,
                api_.ReleaseCUDAProviderOptions);
  }

  void tensorrt() const {
    with_struct(api_.CreateTensorRTProviderOptions, api_.UpdateTensorRTProviderOptions,
                api_.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                api_.ReleaseTensorRTProviderOptions);
  }

  void rocm() const {
    with_struct(api_.CreateROCMProviderOptions, api_.UpdateROCMProviderOptions,
                api_.SessionOptionsAppendExecutionProvider_ROCM, api_.ReleaseROCMProviderOptions);
  }

  void openvino() const {
    runtime_.check(api_.SessionOptionsAppendExecutionProvider_OpenVINO_V2(
        options_, keys_.data(), values_.data(), keys_.size()));
  }

  void migraphx() const {
    if (runtime_.api_version >= 24) return generic();
    // Older runtimes take a struct whose layout changed between them. Only its first two fields
    // kept their place; the memory limit lies past the end of the layouts without one.
    OrtMIGraphXProviderOptions fields{};
    fields.migraphx_mem_limit = SIZE_MAX;
    for (const auto& [key, value] : step_.options) {
      const auto number = parse_integer(value);
      if (!number || (key != "device_id" && key != "migraphx_fp16_enable")) {
        throw Refusal(strf("the option {}={} needs ONNX Runtime 1.24 or newer", key, value));
      }
      (key == "device_id" ? fields.device_id : fields.migraphx_fp16_enable) =
          static_cast<int>(*number);
    }
    runtime_.check(api_.SessionOptionsAppendExecutionProvider_MIGraphX(options_, &fields));
  }

  void generic() const {
    const std::string name(providers::find(step_.name)->generic_name);
    runtime_.check(api_.SessionOptionsAppendExecutionProvider(options_, name.c_str(), keys_.data(),
                                                              values_.data(), keys_.size()));
  }

  void device(const OrtEpDevice* chosen) const {
    runtime_.check(api_.SessionOptionsAppendExecutionProvider_V2(
        options_, runtime_.env, &chosen, 1, keys_.data(), values_.data(), keys_.size()));
  }

 private:
  template <class Create, class Update, class Append, class Fields>
  void with_struct(Create create, Update update, Append append,
                   void(ORT_API_CALL* release)(Fields*)) const {
    const auto fields = runtime_.make(release, create);
    if (!keys_.empty()) {
      runtime_.check(update(fields.get(), keys_.data(), values_.data(), keys_.size()));
    }
    runtime_.check(append(options_, fields.get()));
  }

  const Runtime& runtime_;
  const OrtApi& api_;
  OrtSessionOptions* options_;
  const Step& step_;
  std::vector<const char*> keys_;
  std::vector<const char*> values_;
};

}  // namespace

// The first five have calls of their own. `is_built` is a constant, so the code of an accelerator
// that is left out is not emitted.
void register_provider(const Runtime& runtime, OrtSessionOptions* options, const Step& step) {
  const Registration call(runtime, options, step);
  const std::string& name = step.name;
  if (is_built("cuda") && name == "cuda") return call.cuda();
  if (is_built("tensorrt") && name == "tensorrt") return call.tensorrt();
  if (is_built("rocm") && name == "rocm") return call.rocm();
  if (is_built("migraphx") && name == "migraphx") return call.migraphx();
  if (is_built("openvino") && name == "openvino") return call.openvino();
  const auto* provider = providers::find(name);
  if (provider != nullptr && !provider->generic_name.empty() && is_built(name))
    return call.generic();
  throw Refusal(strf("this build of whereon cannot register {}", name));
}

void register_plugin_device(const Runtime& runtime, OrtSessionOptions* options,
                            const Plugin& plugin, const Step& step) {
  const PluginDevice* chosen = plugin.choose(step);
  if (chosen == nullptr) throw Refusal(strf("the plugin offers no device for {}", step.name));
  Step sent = step;
  sent.options = chosen->options_for(step);
  Registration(runtime, options, sent).device(static_cast<const OrtEpDevice*>(chosen->handle));
}

}  // namespace whereon::backends::ort
