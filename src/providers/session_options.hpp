#pragma once

#include <string_view>

#include <whereon/device.hpp>

#include "core/files.hpp"
#include "core/text.hpp"

// What whereon knows about ONNX Runtime's raw session options.
namespace whereon::providers {

inline constexpr const char* kWeightsFolder =
    "session.model_external_initializers_file_folder_path";
inline constexpr const char* kDenormalsAsZero = "session.set_denormal_as_zero";
inline constexpr const char* kArmBf16 = "mlas.enable_gemm_fastmath_arm64_bfloat16";
inline constexpr const char* kExactQuantised = "session.x64quantprecision";

/// The keys that some version of the runtime reads, besides those that start with "ep.".
Names known_session_options();

/// For a provider's options too. TensorRT's "trt_profile_*" are about shapes, and do not count.
inline bool is_about_profiling(std::string_view key) { return mentions(lower(key), "profiling"); }

/// True unless the key is known to leave a model's numbers as they are.
bool can_change_numbers(std::string_view session_option);

inline bool is_on(const Entries& options, const char* key) {
  return options.contains(key) && options.at(key) == "1";
}

/// whereon follows this option itself, so that the digest is of the weights that are loaded.
inline std::optional<fs::path> weights_folder(const Entries& options) {
  const auto folder = options.find(kWeightsFolder);
  if (folder == options.end() || folder->second.empty()) return std::nullopt;
  return to_path(folder->second);
}

}  // namespace whereon::providers
