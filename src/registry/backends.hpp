#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <whereon/log.hpp>
#include <whereon/settings.hpp>

#include "core/files.hpp"
#include "core/text.hpp"
#include "providers/provider.hpp"

// The list of backends. Nothing outside a backend's folder needs to know it by name.
namespace whereon::backends {

struct Libraries;
struct OpenedBackend;

/// What is known of a backend before its library is loaded.
struct BackendInfo {
  /// As people write it.
  std::string_view title;
  /// The accelerators that it can drive.
  Names accelerators{};
  /// The accelerator whose options also reach its CPU, as session options.
  std::string_view cpu_takes_options_of{};
  /// What `auto` tries on it, if not the accelerators that are detected.
  Names automatic{};
  /// The settings that tune it. Unset if all of them do.
  std::optional<Names> tuned_by{};
  /// Where it computes in bf16 when told to, on a CPU that has the instructions.
  std::vector<providers::Platform> bf16_on{};
  bool takes_plugins = false;
  /// Whether it can save an optimised model, on the CPU.
  bool saves_optimised = false;
  /// Whether it says in which type it computes. Others are known to keep the model's types.
  bool tells_compute = false;
  OpenedBackend (*open)(const Libraries& libraries) = nullptr;
  /// What is wrong with how it is installed. It reads whole folders, so a session does not ask.
  std::vector<Diagnostic> (*installation_problems)(const OpenedBackend& opened) = nullptr;

  // The registry fills these in.
  std::string_view name{};
  std::string_view library_key{};
  std::optional<fs::path> Settings::* library = nullptr;

  bool drives(std::string_view provider) const;
  bool has_bf16_on(std::string_view os, std::string_view arch) const;
  bool is_tuned_by(std::string_view key) const { return !tuned_by || contains(*tuned_by, key); }
};

/// The default is the first.
const std::vector<BackendInfo>& all();
const BackendInfo& named(std::string_view name);

/// The default takes the most models, and is the reference for the others' numbers.
inline bool is_default(std::string_view name) { return name == all().front().name; }

}  // namespace whereon::backends
