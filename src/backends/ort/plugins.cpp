#include "backends/ort/plugins.hpp"

#include <map>
#include <mutex>

#include "backends/diagnosis/diagnosis.hpp"
#include "backends/ort/wheels.hpp"
#include "core/caller.hpp"
#include "core/hash.hpp"
#include "os/library.hpp"
#include "os/system.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

constexpr int kPluginApi = 23;  // 22 has the calls, but finds no devices on Linux

PluginDevice describe(const OfferedDevice& offered) {
  const auto value = [&](const char* key) { return providers::option_in(offered.metadata, key); };
  Device device{.kind = offered.kind, .software = value("is_virtual") == "1"};
  if (!value("Description").empty()) {
    device.name = value("Description");
  } else if (device.kind != DeviceKind::cpu) {
    device.name =
        trim(strf("{} {:04x}:{:04x}", offered.vendor, offered.vendor_id, offered.device_id));
  }
  return {offered.handle, providers::canonical_name(offered.provider), device, value("ov_device"),
          value("device_id").empty() ? value("cuda_device_id") : value("device_id")};
}

const providers::Provider* official_provider(const fs::path& library) {
  for (const auto& provider : providers::all()) {
    if (!provider.plugin_library.empty() &&
        os::is_library_named(library, provider.plugin_library)) {
      return &provider;
    }
  }
  return nullptr;
}

// The application may have registered this library itself, or another under the same name.
std::vector<OfferedDevice> devices_of(const RuntimeInfo& runtime, const std::string& registration,
                                      const fs::path& library) {
  const auto listed = [&] {
    auto devices = runtime.devices();
    std::erase_if(devices, [&](const OfferedDevice& each) {
      std::error_code ignored;
      return !fs::equivalent(to_path(providers::option_in(each.metadata, "library_path")), library,
                             ignored);
    });
    return devices;
  };
  if (auto devices = listed(); !devices.empty()) return devices;
  const auto before = runtime.devices();
  try {
    runtime.register_plugin(registration, library);
  } catch (const Refusal& refusal) {
    if (!mentions(refusal.what(), "already registered")) throw;
    runtime.register_plugin(strf("{}_{}", registration, hash_hex(utf8(library)).substr(0, 8)),
                            library);
  }
  auto added = runtime.devices();
  std::erase_if(added, [&](const OfferedDevice& each) {
    return std::ranges::find(before, each.handle, &OfferedDevice::handle) != before.end();
  });
  return added;
}

std::optional<Failure> load(const RuntimeInfo& runtime, Plugin& plugin,
                            const std::string& registration) {
  const std::string heading = strf("the plugin {}", utf8(plugin.path));
  if (runtime.api_version < kPluginApi) {
    return Failure{
        Reason::not_in_runtime,
        {strf("{} needs ONNX Runtime 1.{} or newer, not {}", heading, kPluginApi, runtime.version)},
        {"upgrade the runtime" + by_caller(": pip install --upgrade onnxruntime", "")}};
  }
  NeededLibraries needed(plugin.path, package_folders_for(runtime.path));
  plugin.libraries = needed.preload();
  try {
    if (os::Library::open(plugin.path).function<void()>("CreateEpFactories") == nullptr) {
      throw os::LibraryError("it is not a plugin provider: it has no CreateEpFactories");
    }
    for (const auto& device : devices_of(runtime, registration, plugin.path))
      plugin.devices.push_back(describe(device));
  } catch (const os::LibraryError& error) {
    return needed.obstacle().value_or(
        Failure{Reason::missing_library, {strf("{} cannot be loaded: {}", heading, error.what())}});
  } catch (const Refusal& refusal) {
    return Failure{Reason::registration_failed, {heading + " failed to register", refusal.what()}};
  }
  if (plugin.devices.empty()) return Failure{Reason::no_device, {heading + " finds no device"}};
  return std::nullopt;
}

const Plugin& loaded(const RuntimeInfo& runtime, const fs::path& library) {
  static auto* const mutex = new std::mutex;
  static auto* const plugins = new std::map<std::pair<const RuntimeInfo*, fs::path>, Plugin>;
  std::error_code ignored;
  const fs::path path = fs::absolute(library, ignored);
  const std::scoped_lock lock(*mutex);
  const auto [entry, is_new] =
      plugins->try_emplace({&runtime, fs::weakly_canonical(path, ignored)});
  Plugin& plugin = entry->second;
  if (is_new) {
    plugin.path = path;
    // Some plugins call their provider by the name that they are registered under.
    std::string registration = utf8(path.stem());
    if (registration.starts_with("lib")) registration.erase(0, 3);
    if (const auto* official = official_provider(path)) {
      plugin.known_provider = official->name;
      registration = official->ort_name;
    }
    plugin.failure = load(runtime, plugin, registration);
  }
  return plugin;
}

}  // namespace

const PluginDevice* Plugin::choose(const Step& step) const {
  const auto type = step.options.find("device_type");
  const std::string id =
      step.index ? strf("{}", *step.index) : providers::option_in(step.options, "device_id");
  auto skip = id.empty() ? 0 : parse_integer(id).value_or(-1);
  for (const PluginDevice& offered : devices) {
    if (offered.provider != step.name) continue;
    if (step.wants && (offered.device.kind != step.wants || offered.device.software == true))
      continue;
    if (!offered.openvino_name.empty() && type != step.options.end()) {
      // A lone GPU is "GPU"; among several, the first is "GPU.0".
      const auto full = [](const std::string& name) {
        return mentions(name, ".") ? name : name + ".0";
      };
      if (full(offered.openvino_name) == full(type->second)) return &offered;
    } else if (!id.empty() && !offered.id.empty() ? offered.id == id : skip-- == 0) {
      return &offered;
    }
  }
  return nullptr;
}

Plugins::Plugins(const RuntimeInfo& runtime, const std::vector<fs::path>& configured)
    : runtime_(runtime), package_folders_(package_folders_for(runtime.path)) {
  for (const auto& library : configured) configured_.push_back(&loaded(runtime, library));
}

std::optional<fs::path> Plugins::installed(const std::string& provider) const {
  const auto* known = providers::find(provider);
  if (known == nullptr || known->plugin_package.empty()) return std::nullopt;
  // QNN's package for Windows on x64 also serves where an Arm processor emulates that.
  const bool is_emulated = os::env("PROCESSOR_IDENTIFIER").value_or("").starts_with("ARM");
  for (const auto& packages : package_folders_) {
    for (const char* folder : {"", is_emulated ? "libs/arm64ec" : "libs/amd64"}) {
      fs::path library =
          packages / known->plugin_package / folder / os::library_file(known->plugin_library);
      if (is_present(library)) return library;
    }
  }
  return std::nullopt;
}

const Plugin* Plugins::providing(const std::string& provider) const {
  for (const Plugin* plugin : configured_) {
    const auto& devices = plugin->devices;
    if (plugin->known_provider == provider ||
        std::ranges::find(devices, provider, &PluginDevice::provider) != devices.end()) {
      return plugin;
    }
  }
  const auto* known = providers::find(provider);
  if (known == nullptr) {  // the name can only be that of a plugin which could not say it
    const auto silent = std::ranges::find_if(
        configured_, [](const Plugin* each) { return each->failure.has_value(); });
    return silent != configured_.end() ? *silent : nullptr;
  }
  if (contains(runtime_.providers, known->ort_name)) return nullptr;
  const auto library = installed(provider);
  return library ? &loaded(runtime_, *library) : nullptr;
}

std::vector<std::string> Plugins::configured_names() const {
  std::vector<std::string> names;
  for (const Plugin* plugin : configured_) {
    for (const auto& device : plugin->devices) {
      if (!contains(names, device.provider)) names.push_back(device.provider);
    }
  }
  return names;
}

std::vector<std::string> Plugins::all_names() const {
  auto names = configured_names();
  for (const auto& provider : providers::all()) {
    const std::string name(provider.name);
    if (!contains(names, name) &&
        (contains(runtime_.providers, provider.ort_name) || installed(name))) {
      names.push_back(name);
    }
  }
  return names;
}

std::vector<Failure> Plugins::unusable() const {
  std::vector<Failure> failures;
  for (const Plugin* plugin : configured_) {
    if (plugin->failure) failures.push_back(*plugin->failure);
  }
  return failures;
}

}  // namespace whereon::backends::ort
