#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/ort/runtime_info.hpp"

namespace whereon::backends::ort {

struct PluginDevice {
  const void* handle;
  /// Canonical.
  std::string provider;
  Device device;
  /// OpenVINO's own name for it, such as "GPU.1".
  std::string openvino_name;
  /// The `device_id` that selects it, where the plugin gives one.
  std::string id{};
};

/// A plugin provider's library. Once registered with a runtime, it stays for good.
struct Plugin {
  fs::path path;
  /// For an official plugin, which is known even where it offers no device.
  std::string known_provider;
  std::vector<PluginDevice> devices;
  /// Why it offers no device.
  std::optional<Failure> failure;
  /// The NVIDIA libraries that were loaded for it.
  std::vector<std::string> libraries;

  /// The device that a step's kind, and its index or `device_id`, select, or null.
  const PluginDevice* choose(const Step& step) const;
};

/// The plugins of one backend: those that the user named, and the installed official ones.
class Plugins {
 public:
  /// Loads the named ones.
  Plugins(const RuntimeInfo& runtime, const std::vector<fs::path>& configured);

  /// The plugin to use for a provider, or null. A named one comes first, then the runtime's own
  /// provider, then an installed plugin, which is loaded only now.
  const Plugin* providing(const std::string& provider) const;

  std::vector<std::string> configured_names() const;
  /// Those of the runtime and of installed plugins too.
  std::vector<std::string> all_names() const;
  /// What is wrong with each named plugin that offers nothing.
  std::vector<Failure> unusable() const;

 private:
  std::optional<fs::path> installed(const std::string& provider) const;

  const RuntimeInfo& runtime_;
  std::vector<fs::path> package_folders_;
  std::vector<const Plugin*> configured_;
};

}  // namespace whereon::backends::ort
