#include "backends/ort/fitting.hpp"

#include "core/json.hpp"
#include "os/library.hpp"

namespace whereon::backends::ort {
namespace {

using providers::option_in;

constexpr std::size_t kLargestLoadConfig = 1'000'000;

// OpenVINO's plugin ignores the built-in provider's options. It takes them as properties of the
// device, in the JSON of `load_config`. What the user has written there wins.
void move_to_load_config(Entries& options, const std::string& device, const char* key,
                         const char* property, const std::string& value) try {
  if (options.erase(key) == 0) return;
  std::string text = option_in(options, "load_config");
  if (text.ends_with(".json"))
    text = read_file(to_path(text), kLargestLoadConfig, ErrorCode::config);
  Json config = text.empty() ? Json::object() : Json::parse(text);
  Json& properties = config[device.substr(0, device.find('.'))];
  if (!properties.contains(property)) properties[property] = value;
  options["load_config"] = config.dump();
} catch (const Json::exception& error) {
  throw Refusal(strf("load_config is not a JSON object of devices: {}", error.what()));
}

void fit_openvino(Step& step, const PluginDevice* device, const Tuning& tuning) {
  const bool has_cpu = device != nullptr
                           ? device->device.kind == DeviceKind::cpu
                           : option_in(step.options, "device_type", "CPU").starts_with("CPU");
  if (has_cpu && tuning.intra_threads)
    step.options.emplace("num_of_threads", strf("{}", *tuning.intra_threads));
  if (device == nullptr) return;
  if (!has_cpu) step.options.erase("num_of_threads");  // the others refuse that property
  const std::string precision = option_in(step.options, "precision");
  const bool is_mode = precision == "ACCURACY";
  move_to_load_config(step.options, device->openvino_name, "precision",
                      is_mode ? "EXECUTION_MODE_HINT" : "INFERENCE_PRECISION_HINT",
                      is_mode ? precision : replace_all(lower(precision), "fp", "f"));
}

}  // namespace

Fitted fit(Step step, const RuntimeInfo& runtime, const Plugins& plugins,
           const Tuning& tuning) try {
  const Plugin* plugin = plugins.providing(step.name);
  const PluginDevice* device = plugin != nullptr ? plugin->choose(step) : nullptr;
  if (plugin != nullptr && device == nullptr)
    throw Refusal(strf("the plugin offers no device for {}", step.name));
  if (step.name == "openvino") fit_openvino(step, device, tuning);
  // Later versions take the NPU's by default.
  if (step.name == "qnn" && runtime.api_version < 22 && !step.options.contains("backend_path")) {
    const std::string type = option_in(step.options, "backend_type");
    step.options.erase("backend_type");
    step.options["backend_path"] = os::library_file(
        type.empty() ? "QnnHtp" : strf("Qnn{}{}", upper(type.substr(0, 1)), type.substr(1)));
  }
  if (device == nullptr) return {step, step.options};
  return {step, options_for(*device, step), device->handle};
} catch (Refusal& refusal) {
  refusal.unregistered = step.name;
  throw;
}

Entries options_for(const PluginDevice& device, const Step& step) {
  Entries options = step.options;
  // The device says which is meant, and TensorRT-RTX's plugin refuses the option.
  if (step.name == "nvtensorrtrtx") options.erase("device_id");
  if (device.openvino_name.empty()) return options;
  options.erase("device_type");
  for (const auto& [key, property] : {std::pair("cache_dir", "CACHE_DIR"),
                                      {"num_of_threads", "INFERENCE_NUM_THREADS"},
                                      {"num_streams", "NUM_STREAMS"},
                                      {"model_priority", "MODEL_PRIORITY"}})
    move_to_load_config(options, device.openvino_name, key, property, option_in(options, key));
  return options;
}

void expect_no_replay(std::span<const Step> accelerators, const Tuning& tuning) {
  for (const Step& step : accelerators) {
    const auto* provider = providers::find(step.name);
    const bool is_entry = step.name == "directml";
    const std::string_view key = is_entry              ? "ep.dml.enable_graph_capture"
                                 : provider != nullptr ? provider->replay_option
                                                       : "";
    if (providers::parse_switch(option_in(is_entry ? tuning.session_options : step.options, key)) !=
        true)
      continue;
    throw Error(ErrorCode::config, strf("a whereon session cannot use {} on {}", key, step.name),
                {"a captured graph reuses the buffers of its first run, and ignores later inputs"},
                {"leave that option out, or bind fixed buffers through ort_api_base or the "
                 "Python drop-in"});
  }
}

}  // namespace whereon::backends::ort
