#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/host.hpp>

#include "core/text.hpp"

namespace whereon::providers {

/// An empty `arch` means every architecture.
struct Platform {
  std::string_view os;
  std::string_view arch{};
};

/// A host, with what else detection needs to know of it.
struct Machine : Host {
  bool has_gpu;
  bool has_vulkan;
};

/// How a provider is chosen without being named.
struct Detection {
  /// Whether the host shows hardware for it.
  bool (*is_present)(const Machine& host) = nullptr;
  /// Among those that are present, the lowest is tried first.
  int rank = 0;
  /// False if `auto` and `gpu` leave it alone even where it is present.
  bool is_automatic = true;
  /// The provider that stays active behind it.
  std::string_view companion{};
};

/// Everything that whereon knows about one accelerator.
struct Provider {
  std::string_view name;
  Names aliases{};
  /// Empty for every platform.
  std::vector<Platform> platforms{};
  /// The kinds of device that it can drive.
  std::vector<DeviceKind> kinds{DeviceKind::gpu};
  /// The vendor whose hardware it needs, as `Hardware` spells it.
  std::string_view vendor{};
  /// Which of that vendor's devices it takes, where those are few.
  std::string_view takes{};
  Detection detection{};

  /// ONNX Runtime's name for it.
  std::string_view ort_name{};
  /// Its name in ONNX Runtime's generic call to register a provider, if that call takes it.
  std::string_view generic_name{};
  /// The stem of its own library, which lies beside the runtime's.
  std::string_view library{};
  /// How to get a runtime that has it.
  std::string_view install_hint{};
  /// Its official plugin: the Python package, and the stem of the library in it.
  std::string_view plugin_package{};
  std::string_view plugin_library{};

  /// It parses "true" and "false" rather than "1" and "0".
  bool booleans_as_words = false;
  /// Its boolean options, of which it takes every spelling in C. They are sent in one spelling.
  bool (*is_switch)(std::string_view key) = nullptr;
  /// The option that takes the index of `name:index`.
  std::string_view index_option{};
  /// Checks an option and returns the key that is sent; throws a `config` error. Keys pass
  /// through where this is null.
  std::string (*check_option)(const std::string& key, const OptionValue& value) = nullptr;
  /// Adds the options that aim it at a kind of device, or at an index, unless the user has.
  void (*aim)(Entries& options, std::optional<DeviceKind> kind, std::optional<int> index) = nullptr;
  /// The kind of device that these options select, for one that can drive several.
  std::optional<DeviceKind> (*kind_from)(const Entries& options) = nullptr;
  /// Options that cannot change the numbers, and so stay out of the fingerprint.
  Names neutral_options{};
  /// Options that suit only the model that they were written for.
  Names model_options{};
  /// The switch that makes it replay its first run, on the buffers of that run.
  std::string_view replay_option{};
  /// The smaller type that it may compute an fp32 model in under these options; empty for none.
  std::string_view (*lowers_to)(const Entries& options) = nullptr;
  /// Adds the options that keep it from that, unless the user has set them.
  void (*ask_for_fp32)(Entries& options) = nullptr;
  /// For one that can keep what it compiles: the options that take a folder, and those to switch
  /// on.
  Names cache_folder_options{};
  Names cache_switch_options{};
  /// It names what it keeps after the model's path.
  bool caches_by_path = false;

  /// It compiles groups of nodes, rather than running them one by one.
  bool compiles = false;
  /// `precision=auto` loads half-precision weights on it.
  bool prefers_fp16 = false;
  /// It computes in the model's own types, and never chooses a smaller one by itself.
  bool keeps_types = false;
  /// Needs memory patterns off, sequential execution and one run at a time.
  bool runs_serially = false;

  bool runs_on(std::string_view os, std::string_view arch) const;
};

/// Every accelerator, the CPU last.
const std::vector<Provider>& all();

/// Those that can be detected, by their rank.
std::vector<const Provider*> ranked();

/// Null for a name that only a plugin could offer.
const Provider* find(std::string_view canonical);

/// "Direct-ML", "DmlExecutionProvider" and "dml" are all "directml"; the empty name is "cpu".
std::string canonical_name(std::string_view spelling);

/// Checks a provider's options and gives each the key that is sent.
Options check_options(std::string_view canonical, const Options& options);

/// Checked options as the provider parses them.
Entries spell_options(std::string_view canonical, const Options& options);

/// "1", "true" and "True" are true, and their opposites false.
std::optional<bool> parse_switch(std::string_view text);

/// An option's value in a fingerprint or a cache key, which is as the first release sent it.
std::string stable_spelling(std::string_view canonical, const std::string& value);

inline std::string option_in(const Entries& options, std::string_view key,
                             const char* otherwise = "") {
  const auto found = options.find(std::string(key));
  return found != options.end() ? found->second : otherwise;
}

}  // namespace whereon::providers
