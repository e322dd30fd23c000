#include "backends/openvino/options.hpp"

#include "core/json.hpp"
#include "core/text.hpp"

namespace whereon::backends::openvino {
namespace {

// JSON, or a file of it, with an object of properties for each device.
Entries configured_for(const std::string& device, const std::string& config) try {
  constexpr std::size_t kLargestConfig = 1 << 20;
  const Json all = parse_json(trim(config).starts_with('{')
                                  ? config
                                  : read_file(to_path(config), kLargestConfig, ErrorCode::config),
                              ErrorCode::config);
  Entries properties;
  for (const std::string& name : {device.substr(0, 3), device}) {
    if (!all.contains(name)) continue;
    for (const auto& [key, value] : all.at(name).items()) {
      properties[key] = value.is_string()    ? value.get<std::string>()
                        : value.is_boolean() ? (value == true ? "YES" : "NO")
                                             : value.dump();
    }
  }
  return properties;
} catch (const Error& error) {
  throw Refusal(strf("cannot use the option load_config: {}", error.message()));
}

}  // namespace

Options::Options(const Entries& given) {
  const Names providers_own{"context",
                            "device_id",
                            "device_luid",
                            "layout",
                            "reshape_input",
                            "disable_dynamic_shapes",
                            "enable_causallm",
                            "enable_qdq_optimizer",
                            "enable_opencl_throttling"};
  const auto set_precision = [&](std::string_view type) {
    // Accuracy is what whereon asks for anyway.
    if (lower(type) != "accuracy") properties[kPrecisionKey] = replace_all(lower(type), "fp", "f");
  };
  if (const auto type = given.find("device_type"); type != given.end()) {
    const Names parts = split(type->second, '_');  // as in "GPU_FP16"
    device = upper(parts.front());
    if (parts.size() > 1) set_precision(parts[1]);
  }
  // AUTO, MULTI and HETERO would choose for themselves, and not say what.
  if (device != "CPU" && !device.starts_with("GPU") && !device.starts_with("NPU"))
    throw Refusal(strf("device_type must be CPU, GPU, GPU.N or NPU, not {}", quote(device)));
  for (const auto& [key, value] : given) {
    const bool is_for_another = device == "CPU" ? key == "model_priority" : key == "num_of_threads";
    if (contains(providers_own, key) || is_for_another) {
      ignored.push_back(key);
    } else if (key == "precision") {
      set_precision(value);
    } else if (key == "num_of_threads") {
      properties["INFERENCE_NUM_THREADS"] = value;
    } else if (key == "load_config") {
      properties.merge(configured_for(device, value));
    } else if (key != "device_type") {
      properties[upper(key)] = value;
    }
  }
}

Entries options_among(Entries session_options) {
  std::erase_if(session_options,
                [](const auto& each) { return !each.first.starts_with(kOptionPrefix); });
  return session_options;
}

}  // namespace whereon::backends::openvino
