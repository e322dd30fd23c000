#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// NVIDIA's libraries: which CUDA they belong to, and which package has each.
namespace whereon::providers {

/// It comes with the driver, never with a package.
std::string cuda_driver_library(std::string_view os);

/// "libcudart.so.12", or on Windows "cudart64_12.dll".
std::string nvidia_library(std::string_view os, std::string_view stem, int major);

/// Such a name taken apart; the major version is empty for any other.
struct VersionedName {
  explicit VersionedName(std::string_view file_name);

  std::string stem;
  std::optional<int> major;
};

bool is_nvidia_library(std::string_view file_name);

/// The major version of CUDA that a library with these dependencies was built for.
std::optional<int> cuda_major_of(const std::vector<std::string>& needed);

/// The cuDNN that ONNX Runtime opens by name where it does not depend on one.
std::string cudnn_for(std::string_view os, int cuda_major);

/// What a provider's `library`, which depends on `needed`, opens by name if it is there. On Windows
/// that includes the parts of cuDNN, which cuDNN does not look for beside itself.
std::vector<std::string> optional_libraries(std::string_view os, std::string_view library,
                                            const std::vector<std::string>& needed);

/// The pip requirement that has an NVIDIA library, as in "nvidia-cublas-cu12==12.*".
std::string pip_requirement(std::string_view file_name, int cuda_major);

}  // namespace whereon::providers
