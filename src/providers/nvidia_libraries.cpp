#include "providers/nvidia_libraries.hpp"

#include <array>

#include "core/text.hpp"

namespace whereon::providers {
namespace {

struct Package {
  std::string_view file_prefix;
  std::string_view name;
};

constexpr auto kPackages = std::to_array<Package>({
    {"libcudart.", "cuda-runtime"},
    {"libcublas", "cublas"},
    {"libcudnn", "cudnn"},
    {"libcufft.", "cufft"},
    {"libcurand.", "curand"},
    {"libcusparse.", "cusparse"},
    {"libnvrtc", "cuda-nvrtc"},
    {"libnvJitLink.", "nvjitlink"},
    {"libnvinfer", "tensorrt"},
    {"libnvonnxparser.", "tensorrt"},
});

std::string_view package_of(std::string_view file_name) {
  for (const auto& [prefix, name] : kPackages) {
    if (file_name.starts_with(prefix)) return name;
  }
  return {};
}

// The number after ".so.".
std::optional<std::int64_t> major_of(std::string_view file_name) {
  const Names pieces = split(file_name, '.');
  return pieces.size() > 2 ? parse_integer(pieces[2]) : std::nullopt;
}

}  // namespace

bool is_nvidia_library(std::string_view file_name) { return !package_of(file_name).empty(); }

std::optional<int> cuda_major_of(const std::vector<std::string>& needed) {
  for (const auto& file : needed) {  // the others are versioned apart from CUDA
    const auto major = major_of(file);
    if (major && contains(Names{"cuda-runtime", "cublas"}, package_of(file)))
      return static_cast<int>(*major);
  }
  return std::nullopt;
}

std::string cudnn_for(int cuda_major) {
  return cuda_major >= 12 ? "libcudnn.so.9" : "libcudnn.so.8";
}

std::string pip_requirement(std::string_view file_name, int cuda_major) {
  const std::string_view package = package_of(file_name);
  // From CUDA 13 on, only what is released apart from CUDA keeps the suffix.
  const std::string name = package == "tensorrt" ? strf("tensorrt-cu{}-libs", cuda_major)
                           : package == "cudnn" || cuda_major < 13
                               ? strf("nvidia-{}-cu{}", package, cuda_major)
                               : strf("nvidia-{}", package);
  const auto major = major_of(file_name);
  return major ? strf("{}=={}.*", name, *major) : name;
}

}  // namespace whereon::providers
