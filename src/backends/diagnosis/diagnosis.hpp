#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>
#include <whereon/device.hpp>
#include <whereon/host.hpp>
#include <whereon/log.hpp>
#include <whereon/plan.hpp>
#include "core/files.hpp"
#include "os/dependencies.hpp"

// What files and drivers say about an accelerator: its device, or the root cause of its failure.
namespace whereon::backends {

/// "NVIDIA" for "nvidia".
std::string vendor_label(std::string_view vendor);

/// What keeps this process from a vendor's hardware, its absence included. It explains a failure
/// and never predicts one: drivers make some of their device files only when first used.
std::optional<Failure> hardware_obstacle(const Host& host, std::string_view vendor);

/// What a provider's library needs, read from its file, and where each of those is.
class NeededLibraries {
 public:
  /// `package_folders` are the site-packages in which NVIDIA's wheels may be.
  NeededLibraries(fs::path library, const std::vector<fs::path>& package_folders);

  /// Loads the NVIDIA libraries among them by their full paths, so that the system's loader finds
  /// them wherever they are and whatever was imported first. Returns those paths.
  std::vector<std::string> preload();

  /// Why the library cannot be loaded, as far as files show: everything missing, at once.
  std::optional<Failure> obstacle() const;

  /// Newer runtimes register without cuDNN, and fail at the first convolution.
  std::optional<Diagnostic> missing_cudnn() const;

  std::optional<int> cuda_major() const { return cuda_major_; }

 private:
  std::string other_versions_of(const std::string& name) const;
  std::string install_command(const std::vector<std::string>& names) const;

  fs::path library_;
  std::vector<fs::path> nvidia_folders_;
  std::optional<std::string> problem_;
  std::optional<int> cuda_major_;
  std::vector<os::Dependency> required_;
  /// cuDNN and what it needs, where the library opens it by name.
  std::vector<os::Dependency> opened_later_;
  /// Others that it opens by name, and can do without.
  std::vector<os::Dependency> optional_;
};

/// Asks NVIDIA's driver about the device that a step selects. A provider registers even where it
/// has no device, so this is what tells. Empty if there is no driver library to ask.
std::optional<std::variant<Device, Failure>> ask_cuda_driver(const Step& step, const Host& host,
                                                             std::optional<int> cuda_major);

/// Returns once all the work that this process has queued on that GPU is done. Throws `Error`.
void wait_for_cuda(int device_id);

/// Loads the DirectML.dll that came with the runtime, or else the system's, and returns its path.
/// The runtime would load it only when it is first called, and crash if it cannot.
std::variant<fs::path, Failure> load_directml(const fs::path& runtime_folder);

/// The adapter that a step selects.
std::variant<Device, Failure> directml_device(const Step& step, const Host& host);

/// What holds for all of Vulkan's devices, since WebGPU on Linux does not say which it took. Empty
/// if there is no Vulkan loader to ask.
std::optional<Device> vulkan_device();

}  // namespace whereon::backends
