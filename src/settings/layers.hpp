#pragma once

#include <string_view>
#include <vector>

#include <whereon/log.hpp>
#include <whereon/settings.hpp>

#include "core/files.hpp"

namespace whereon::settings {

inline constexpr std::string_view kEnvPrefix = "WHEREON_";
/// The JSON of the settings that a launcher has put under every application.
inline constexpr const char* kInstalledVariable = "_WHEREON_INSTALLED";
/// The number of workers, as gunicorn, uvicorn and hosting platforms know it.
inline constexpr const char* kWebConcurrency = "WEB_CONCURRENCY";

/// What layering needs to know of the process.
struct Environment {
  /// Those that start with `kEnvPrefix`.
  Entries variables{};
  /// What a leading "~" in a path stands for.
  fs::path home{};
  char path_separator = ':';
  /// Those that start with "ORT_", and `kWebConcurrency`.
  Entries runtime_variables{};
};

/// What an application that drives ONNX Runtime itself has told that runtime.
struct AppOptions {
  /// Its providers and session options, where they differ from the runtime's defaults.
  Settings settings{};
  /// No node may run on the CPU.
  bool forbids_the_cpu = false;
  /// Why only ONNX Runtime can serve it, and only with the model as it is named.
  std::optional<std::string> needs_default{};
  /// Where no layer sets it.
  const char* fallback = "lenient";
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
  /// It shares the CPUs out where `workers` is not set.
  std::optional<int> web_concurrency{};
  /// As in `LoadRequest`. No setting leads to it.
  std::optional<fs::path> profiler_folder{};
  /// Set for such an application. Its number of threads is left here only if no setting overrides
  /// it.
  std::optional<AppOptions> app{};
};

/// The configuration file, then the environment, then `given`; later wins.
Layered layer(const Settings& given, const Environment& environment);

/// Leaves what holds for one model: the tables of `models` that name it win, the longest name last.
/// `file` is absolute, or empty for a model in memory.
void narrow(Layered& layered, const fs::path& file, const std::function<std::string()>& digest);

/// One configuration file alone.
Settings read_config(const fs::path& file, const fs::path& home);

}  // namespace whereon::settings
