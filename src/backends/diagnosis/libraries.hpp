#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/log.hpp>

#include "os/dependencies.hpp"

namespace whereon::backends {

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
};

}  // namespace whereon::backends
