#pragma once

#include <string_view>
#include <vector>

#include <whereon/log.hpp>
#include <whereon/settings.hpp>

#include "core/files.hpp"

namespace whereon::settings {

inline constexpr std::string_view kEnvPrefix = "WHEREON_";

/// What layering needs to know of the process.
struct Environment {
  /// Those that start with `kEnvPrefix`.
  Entries variables{};
  /// What a leading "~" in a path stands for.
  fs::path home{};
  char path_separator = ':';
  /// Those that start with "ORT_".
  Entries runtime_variables{};
};

struct Layered {
  /// Normalised.
  Settings settings;
  std::vector<Diagnostic> diagnostics;
  /// What ONNX Runtime's own variables ask for. They win over a policy, and lose to a setting.
  struct {
    std::optional<int> intra_threads;
    std::optional<int> inter_threads;
  } by_runtime_variables{};
};

/// The configuration file, then the environment, then `given`; later wins.
Layered layer(const Settings& given, const Environment& environment);

/// One configuration file alone.
Settings read_config(const fs::path& file, const fs::path& home);

}  // namespace whereon::settings
