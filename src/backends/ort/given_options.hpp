#pragma once

#include <whereon/settings.hpp>

#include "backends/backend.hpp"

struct OrtSessionOptions;

namespace whereon::backends::ort {

struct Runtime;

/// What an application has put on its options.
struct GivenOptions {
  /// Those that differ from the runtime's defaults.
  Settings settings{};
  /// Besides the CPU. Empty where the runtime would not show them.
  std::optional<std::vector<std::string>> providers{};
  Influences influences{};
  bool replaces_weights = false;
  bool forbids_the_cpu = false;
};

/// Options cannot be read back, but a session logs them, and shows their providers. So this makes
/// small sessions from copies of them. Given a model, it also finds what they change in that.
GivenOptions read_options(const Runtime& runtime, const OrtSessionOptions* options,
                          const model::ModelFile* model = nullptr);

/// Whether they leave the threads to the process's shared pool.
bool shares_threads(const Runtime& runtime, const OrtSessionOptions* options);

/// Keeps a selection policy on them from choosing anything but the CPU. The runtime ignores such a
/// policy once there is a provider.
void disarm_selection_policy(const Runtime& runtime, OrtSessionOptions* options);

}  // namespace whereon::backends::ort
