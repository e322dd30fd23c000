#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/export.hpp>
#include <whereon/tuning.hpp>

/// The backends besides ONNX Runtime. Each has a field NAME_library in `Settings`.
#define WHEREON_OTHER_BACKENDS(ROW) \
  ROW(tract)                        \
  ROW(candle)                       \
  ROW(openvino)

#define WHEREON_LIBRARY_FIELD(name) std::optional<std::filesystem::path> name##_library{};

namespace whereon {

/// One link of a `providers` chain: `"cuda"`, `"cuda:1"` or `{"tensorrt", {{"fp16", true}}}`.
struct ProviderChoice {
  ProviderChoice(const char* provider) : name(provider) {}
  ProviderChoice(std::string provider, Options provider_options = {})
      : name(std::move(provider)), options(std::move(provider_options)) {}

  std::string name;
  Options options;
};

/// How to tune the runtime, as data. An unset field leaves the runtime's default.
struct Policy {
  std::string name = "custom";
  std::optional<std::string> opt_level{};
  /// A fixed number of threads. Overrides `cpu_share`.
  std::optional<int> intra_threads{};
  /// Threads as a share of the allowed CPUs, above 0 and at most 1; at least one thread.
  std::optional<double> cpu_share{};
  /// Take no more threads for `cpu_share` than there are physical cores.
  std::optional<bool> physical_cores{};
  WHEREON_RUNTIME_SETTINGS(WHEREON_SETTING_FIELD)
  /// Put the threads to sleep when a run ends.
  std::optional<bool> idle_between_runs{};
  /// Give the CPU arena's memory back after each run.
  std::optional<bool> shrink_arena{};
};

/// What the user asks for. Unset fields come from the environment, then the configuration file,
/// then the defaults; docs/reference.md lists the values.
struct WHEREON_API Settings {
  std::optional<std::string> backend{};
  std::optional<std::string> device{};
  std::vector<ProviderChoice> providers{};
  /// Options by provider name, whichever way that provider is chosen.
  std::map<std::string, Options> options{};
  std::optional<std::string> fallback{};
  /// A built-in policy's name, or a custom policy.
  std::optional<std::variant<std::string, Policy>> policy{};
  std::optional<std::string> opt_level{};
  std::optional<int> intra_threads{};
  WHEREON_RUNTIME_SETTINGS(WHEREON_SETTING_FIELD)
  std::optional<std::string> precision{};
  std::optional<std::filesystem::path> fp16_model{};
  /// One, or several with commas between them.
  std::optional<std::string> expect_fingerprint{};
  std::optional<std::string> cache{};
  std::optional<std::filesystem::path> ort_library{};
  std::vector<std::filesystem::path> plugins{};
  std::optional<std::filesystem::path> cache_dir{};
  Entries session_options{};
  /// A TOML or JSON file of settings.
  std::optional<std::filesystem::path> config{};
  /// How many processes or sessions compute on this machine at once; each takes its share of CPUs.
  std::optional<int> workers{};
  std::optional<int> cache_limit_mb{};
  WHEREON_OTHER_BACKENDS(WHEREON_LIBRARY_FIELD)
  /// Libraries of custom operators for ONNX Runtime.
  std::vector<std::filesystem::path> custom_ops{};
  /// Read the model in full to find its cache entries, instead of trusting its files' times.
  std::optional<bool> cache_rehash{};
  /// A folder that receives the model and a sample of its inputs.
  std::optional<std::filesystem::path> record{};
  /// Where `tune` keeps its results and sessions look for them, such as an exported folder.
  std::optional<std::filesystem::path> tuned_dir{};
  /// A file from `verify`. Under another fingerprint, a session opens only if it passes those
  /// cases.
  std::optional<std::filesystem::path> expect_outputs{};
  /// What applies to some models only, by a part of their path or the start of their digest.
  std::map<std::string, Settings> models{};
  /// Reads no WHEREON_* variable, and so no file but one that `config` names.
  std::optional<bool> ignore_environment{};
  /// "off"; "split", to run a batch's rows in portions; or "trim", to leave their padding out too.
  std::optional<std::string> batching{};
  /// Runs that wait for the same session may run as one.
  std::optional<bool> merge_runs{};

  /// Sets one key from text, as a flag or an environment variable spells it.
  void set(std::string_view key, std::string_view text);
  /// Every path that is set.
  std::vector<std::filesystem::path*> paths();

  static Settings from_json(std::string_view text);
  static Settings from_toml(std::string_view text);
  /// TOML or JSON, with paths relative to the file's folder.
  static Settings from_file(const std::filesystem::path& file);
  /// The keys that are set, as `from_json` reads them.
  std::string to_json() const;
  std::string to_toml() const;
};

/// Merges the settings: `top` overrides `base`, as flags override a file.
WHEREON_API Settings overlay(const Settings& base, const Settings& top);

/// A key of `Settings`, for help texts and completion.
struct SettingKey {
  std::string_view name;
  /// What a value looks like, as in "N" or "FILE".
  std::string_view value;
  std::string_view help;
  /// Every allowed value, where there is a fixed list.
  std::vector<std::string_view> choices{};
};

WHEREON_API std::vector<SettingKey> setting_keys();

/// The canonical names of the accelerators that whereon knows, and "cpu" last.
WHEREON_API std::vector<std::string> accelerator_names();

}  // namespace whereon
