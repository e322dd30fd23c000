#include "providers/nvidia_libraries.hpp"

#include <array>

#include "core/text.hpp"

namespace whereon::providers {
namespace {

struct Package {
  std::string_view prefix;
  std::string_view name;
};

constexpr auto kPackages = std::to_array<Package>({
    {"cudart", "cuda-runtime"},
    {"cublas", "cublas"},
    {"cudnn", "cudnn"},
    {"cufft", "cufft"},
    {"curand", "curand"},
    {"cusparse", "cusparse"},
    {"nvrtc", "cuda-nvrtc"},
    {"nvjitlink", "nvjitlink"},
    {"nvinfer", "tensorrt"},
    {"nvonnxparser", "tensorrt"},
    {"tensorrt_", "tensorrt-rtx"},
});

std::string_view package_of(std::string_view file_name) {
  const std::string stem = VersionedName(file_name).stem;
  for (const auto& [prefix, name] : kPackages) {
    if (stem.starts_with(prefix)) return name;
  }
  return {};
}

}  // namespace

VersionedName::VersionedName(std::string_view file_name) : stem(lower(file_name)) {
  const bool is_dll = stem.ends_with(".dll");
  if (!is_dll && stem.starts_with("lib")) stem.erase(0, 3);
  const auto at = is_dll ? stem.find("64_") : stem.find(".so.");
  const auto start = at != std::string::npos ? at + (is_dll ? 3 : 4) : stem.rfind('_') + 1;
  const std::string digits = stem.substr(start, stem.find_first_of("._", start) - start);
  const auto number = start != 0 && digits.size() <= 3 ? parse_integer(digits) : std::nullopt;
  if (!number) return;
  // "nvrtc64_120_0.dll" has the minor version in it too.
  major = static_cast<int>(is_dll && *number >= 100 ? *number / 10 : *number);
  stem.resize(std::min(at, start - 1));
}

std::string cuda_driver_library(std::string_view os) {
  return os == "windows" ? "nvcuda.dll" : "libcuda.so.1";
}

std::string nvidia_library(std::string_view os, std::string_view stem, int major) {
  if (os != "windows") return strf("lib{}.so.{}", stem, major);
  return strf("{}{}_{}.dll", stem, stem.starts_with("nvinfer") ? "" : "64", major);
}

bool is_nvidia_library(std::string_view file_name) { return !package_of(file_name).empty(); }

std::optional<int> cuda_major_of(const std::vector<std::string>& needed) {
  for (const auto& file : needed) {  // the others are versioned apart from CUDA
    const auto major = VersionedName(file).major;
    if (major && contains(Names{"cuda-runtime", "cublas"}, package_of(file))) return major;
  }
  return std::nullopt;
}

std::string cudnn_for(std::string_view os, int cuda_major) {
  return nvidia_library(os, "cudnn", cuda_major >= 12 ? 9 : 8);
}

std::vector<std::string> optional_libraries(std::string_view os, std::string_view library,
                                            const std::vector<std::string>& needed) {
  std::vector<std::string> names;
  for (const std::string& file : needed) {
    const VersionedName each(file);
    if (each.stem == "nvinfer" && each.major)
      names.push_back(nvidia_library(os, "nvinfer_plugin", *each.major));
  }
  const int cuda = cuda_major_of(needed).value_or(0);
  if (cuda < 12 || !mentions(library, "providers_cuda")) return names;
  names.push_back(nvidia_library(os, "cufft", cuda - 1));
  names.push_back(os == "windows" ? strf("nvrtc64_{}0_0.dll", cuda)
                                  : nvidia_library(os, "nvrtc", cuda));
  if (os != "windows") return names;
  for (const char* part : {"graph", "ops", "adv", "cnn", "heuristic", "engines_precompiled",
                           "engines_runtime_compiled", "engines_tensor_ir"})
    names.push_back(nvidia_library(os, strf("cudnn_{}", part), 9));
  return names;
}

std::string pip_requirement(std::string_view file_name, int cuda_major) {
  const std::string_view package = package_of(file_name);
  // From CUDA 13 on, only what is released apart from CUDA keeps the suffix.
  const std::string name =
      package.starts_with("tensorrt")         ? strf("{}-cu{}-libs", package, cuda_major)
      : package == "cudnn" || cuda_major < 13 ? strf("nvidia-{}-cu{}", package, cuda_major)
                                              : strf("nvidia-{}", package);
  const auto major = VersionedName(file_name).major;
  return major ? strf("{}=={}.*", name, *major) : name;
}

}  // namespace whereon::providers
