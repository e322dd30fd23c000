#include "backends/ort/base_backend.hpp"

#include "backends/diagnosis/diagnosis.hpp"
#include "backends/ort/runtime_log.hpp"
#include "backends/ort/wheels.hpp"
#include "core/caller.hpp"
#include "os/library.hpp"
#include "os/signals.hpp"
#include "providers/nvidia_libraries.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

using Outcome = std::variant<Registered, Failure>;
using Words = std::vector<std::string>;

void add_new(Words& to, const Words& more) {
  for (const auto& line : more) {
    if (!contains(to, line)) to.push_back(line);
  }
}

Reason reason_in(const Words& words) {
  const std::string text = lower(join(words));
  const auto says = [&](const Names& phrases) {
    return std::ranges::any_of(phrases, [&](auto phrase) { return mentions(text, phrase); });
  };
  if (says({"failed to load library"})) return Reason::missing_library;
  if (says({"no cuda-capable device", "invalid device", "no supported adapters", "no device",
            "is not available",
            // DXGI_ERROR_NOT_FOUND and DXGI_ERROR_UNSUPPORTED, in any language
            "887a0002", "887a0004"})) {
    return Reason::no_device;
  }
  // The runtime says this of any failure in a provider's library, and logs the true one before it.
  return words.size() == 1 && says({"failed to load shared library"}) ? Reason::missing_library
                                                                      : Reason::registration_failed;
}

// Leaves out the source file and function with which the runtime starts an error.
std::string without_origin(const std::string& line) {
  for (const std::string_view mark :
       {"[ONNXRuntimeError] : 1 : FAIL : ", "[ERROR] ", " was false. "}) {
    if (const auto at = line.rfind(mark); at != std::string::npos)
      return line.substr(at + mark.size());
  }
  return line;
}

struct Probe {
  const RuntimeInfo& runtime;
  const Plugins& plugins;
  const Step& step;
  const Host& host;
  std::function<void()> try_to_register;
  const providers::Provider* provider = providers::find(step.name);

  Outcome run() const {
    if (const Plugin* plugin = plugins.providing(step.name)) return from_plugin(*plugin);
    if (!runtime.name_of(step.name)) return not_in_runtime();
    if (provider != nullptr) return built_in();
    if (const auto words = refusal()) return Failure{Reason::registration_failed, *words};
    return Registered{};  // whereon knows nothing of its device
  }

 private:
  std::string_view vendor() const { return provider != nullptr ? provider->vendor : ""; }
  bool uses_vulkan() const { return step.name == "webgpu" && host.os == "linux"; }
  bool uses_dxgi() const { return step.name == "directml" && host.os == "windows"; }

  // The runtime's words if it refuses.
  std::optional<Words> refusal() const {
    LogCapture log;
    try {
      try_to_register();
      return std::nullopt;
    } catch (const Refusal& refused) {
      Words words(log.errors.size());
      std::ranges::transform(log.errors, words.begin(), without_origin);
      add_new(words, {without_origin(refused.what())});
      return words;
    }
  }

  std::string install_hint() const {
    const std::string plugin =
        provider->plugin_library.empty()
            ? ""
            : strf(", or name {} in plugins", os::library_file(provider->plugin_library));
    return by_caller(provider->install_hint,
                     strf("use a build of ONNX Runtime that has {}{}", provider->ort_name, plugin));
  }

  Failure not_in_runtime() const {
    if (provider == nullptr)
      return {Reason::not_in_runtime,
              {strf("no plugin offers {}, and the runtime does not have it", step.name)}};
    Failure failure{Reason::not_in_runtime,
                    {strf("ONNX Runtime {} does not have {}", runtime.version, provider->ort_name)},
                    {install_hint()}};
    if (step.wants && !step.detected) return failure;  // nobody is waiting for the explanation
    if (host.has_vendor(vendor()) && plugins.all_names().size() == 1) {
      failure.causes.push_back(
          strf("this machine has {} hardware, but the runtime is a CPU-only build",
               vendor_label(vendor())));
    }
    const auto folders = package_folders_for(runtime.path);
    if (const auto problems = wheel_problems(runtime.path); !problems.empty()) {
      failure.causes.push_back(problems.front().cause);
      failure.hints.insert(failure.hints.begin(), problems.front().command);
    } else if (const auto wheels = folders.empty() ? Words() : runtime_wheels(folders.front());
               !wheels.empty() && provider->plugin_package.empty() && caller() == Caller::person) {
      failure.hints.push_back(
          strf("runtimes overwrite each other, so first run: pip uninstall -y {}", wheels.front()));
    }
    return failure;
  }

  Outcome from_plugin(const Plugin& plugin) const {
    if (plugin.failure) return with_context(*plugin.failure);
    const PluginDevice* chosen = plugin.choose(step);
    if (chosen == nullptr) {
      Words offered;
      for (const auto& each : plugin.devices) {
        if (each.provider != step.name) continue;
        offered.push_back(strf(
            "{}: {} ({}{})", offered.size(), each.device.name.value_or("unnamed"),
            each.device.software == true ? "software " : "", to_string(each.device.kind.value())));
      }
      return Failure{Reason::no_device,
                     {strf("the plugin has no such device; it has {}", join(offered))}};
    }
    if (const auto words = refusal()) return with_context({reason_in(*words), *words});
    Device device = chosen->device;
    if (uses_vulkan()) {  // the provider chooses its adapter itself, whatever device it was given
      if (auto failure = software_only()) return *failure;
      device = vulkan_device().value_or(Device());
    }
    // QNN's plugin follows its options, whatever device it was given.
    const bool names_backend =
        step.options.contains("backend_type") || step.options.contains("backend_path");
    if (step.name == "qnn" && names_backend && provider->kind_from(step.options) != device.kind)
      device = {.kind = provider->kind_from(step.options)};
    if (device.kind == DeviceKind::cpu && !device.name) device.name = host.cpus.name;
    device.libraries = plugin.libraries;
    device.libraries.push_back(utf8(plugin.path));
    return Registered{device};
  }

  Outcome built_in() const {
    if (step.index > 0 && provider->index_option.empty() && provider->aim == nullptr) {
      return Failure{Reason::no_device,
                     {strf("the runtime's built-in {} does not accept a device index", step.name)},
                     {strf("use {} without an index", step.name)}};
    }
    if (auto failure = software_only()) return *failure;
    std::optional<NeededLibraries> needed;
    Registered registered;
    if (!provider->library.empty()) {
      needed.emplace(runtime.path.parent_path() / os::library_file(provider->library),
                     package_folders_for(runtime.path));
      registered.device.libraries = needed->preload();
    }
    if (uses_dxgi()) {
      auto loaded = load_directml(runtime.path.parent_path());
      if (auto* missing = std::get_if<Failure>(&loaded)) return std::move(*missing);
      registered.device.libraries = {utf8(std::get<fs::path>(loaded))};
    }
    const auto words = refusal();
    Failure failure{words ? reason_in(*words) : Reason::no_device};
    if (auto obstacle =
            needed && (failure.reason == Reason::missing_library || words == Words{kLeftOut})
                ? needed->obstacle()
                : std::nullopt) {
      failure = std::move(*obstacle);
      if (failure.hints.empty()) failure.hints.push_back(install_hint());
    } else if (auto outcome = identify(needed); std::holds_alternative<Failure>(outcome)) {
      failure = std::get<Failure>(std::move(outcome));
    } else if (!words) {
      std::get<Device>(outcome).libraries = std::move(registered.device.libraries);
      registered.device = std::get<Device>(std::move(outcome));
      if (auto warning = needed ? needed->missing_cudnn() : std::nullopt)
        registered.warnings.push_back(std::move(*warning));
      return registered;
    }
    return with_context(std::move(failure), words.value_or(Words()));
  }

  std::variant<Device, Failure> identify(const std::optional<NeededLibraries>& needed) const {
    if (uses_vulkan()) return vulkan_device().value_or(Device());
    if (uses_dxgi()) return directml_device(step, host);
    // Only a provider library that is really built on CUDA has anything to do with the driver.
    if (needed && needed->cuda_major()) {
      return ask_cuda_driver(step, host, needed->cuda_major())
          .value_or(Failure{host.has_vendor("nvidia") ? Reason::missing_library : Reason::no_device,
                            {strf("NVIDIA's driver library {} was not found",
                                  providers::cuda_driver_library(host.os))},
                            {"install NVIDIA's driver, or start the container with --gpus all"}});
    }
    Device device;
    if (provider->kinds.size() == 1) device.kind = provider->kinds.front();
    if (provider->kind_from != nullptr) device.kind = provider->kind_from(step.options);
    return device.kind == DeviceKind::cpu ? Device{host.cpus.name, DeviceKind::cpu, false} : device;
  }

  std::optional<Failure> software_only() const {
    const auto device = step.wants && uses_vulkan() ? vulkan_device() : std::nullopt;
    if (!device || device->software != true) return std::nullopt;
    return Failure{
        Reason::no_device,
        {strf("Vulkan has only a software device ({})", device->name.value_or("several"))},
        {"install the GPU's Vulkan driver, or ask for the software device with " +
         spelled("device", "webgpu")}};
  }

  // Adds what the machine shows, then the runtime's own words.
  Failure with_context(Failure failure, const Words& words = {}) const {
    const bool about_device = failure.reason == Reason::no_device;
    if (failure.causes.empty() && !words.empty()) failure.causes.push_back(words.front());
    if (uses_vulkan() && about_device && !vulkan_device()) {
      failure.reason = Reason::missing_library;
      failure.causes.insert(failure.causes.begin(),
                            "the Vulkan loader libvulkan.so.1 was not found");
      failure.hints.emplace_back(
          "install it with the GPU's Vulkan driver (Debian, Ubuntu: sudo apt install libvulkan1 "
          "mesa-vulkan-drivers)");
    } else if (uses_vulkan() && about_device) {
      failure.hints.emplace_back("install or upgrade the GPU's Vulkan driver");
    } else if (const auto obstacle = hardware_obstacle(host, vendor());
               obstacle && (about_device || failure.reason == Reason::missing_library ||
                            host.has_vendor(vendor()))) {
      if (failure.reason == Reason::registration_failed) failure.reason = Reason::no_device;
      add_new(failure.causes, obstacle->causes);
      add_new(failure.hints, obstacle->hints);
    }
    if (about_device && provider != nullptr && !provider->takes.empty() &&
        host.has_vendor(vendor())) {
      add_new(failure.causes, {strf("{} takes only {}", step.name, provider->takes)});
      add_new(failure.hints, {strf("on another GPU, use {} or {}", spelled("device", "tensorrt"),
                                   spelled("device", "cuda"))});
    }
    add_new(failure.causes, words);
    return failure;
  }
};

}  // namespace

Outcome BaseBackend::probe(const Step& step, const Host& host) const {
  const Probe probe{info_, plugins_, step, host, [&] { try_to_register(step); }};
  Outcome outcome;
  os::keeping_signal_stack([&] { outcome = probe.run(); });
  return outcome;
}

}  // namespace whereon::backends::ort
