#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/export.hpp>
#include <whereon/log.hpp>

namespace whereon {

/// One provider to try.
struct Step {
  std::string name{};
  /// As they would be sent to the runtime.
  Entries options{};
  /// The index in `name:index`.
  std::optional<int> index{};
  /// The kind of device that `auto`, `gpu` or `npu` is looking for. Such a step takes no
  /// software device.
  std::optional<DeviceKind> wants{};
  /// The host shows hardware for it.
  bool detected = false;
  /// Stays active behind the step before it, as CUDA does behind TensorRT.
  bool joins_previous = false;
  /// Set where the plan already knows that the step cannot work.
  std::optional<Failure> blocked{};
};

/// The runtime settings to apply. An empty field leaves the runtime's default.
struct Tuning {
  std::string policy{};
  std::optional<std::string> opt_level{};
  std::optional<int> intra_threads{};
  /// What decided `intra_threads`: "setting", "policy", "physical_cores", "performance_cores",
  /// "logical_cpus", "affinity", "quota", "allowed_cpus", "workers" or "profile".
  std::optional<std::string> threads_decided_by{};
  std::optional<int> inter_threads{};
  std::optional<bool> cpu_arena{};
  std::optional<bool> spin{};
  std::optional<bool> idle_between_runs{};
  std::optional<bool> shrink_arena{};
  Entries session_options{};
};

/// How the chain was asked for, which decides how it is walked.
enum class Choice {
  automatic,  ///< `device=auto`: the first that works.
  by_kind,    ///< `device=gpu` or `npu`: the first that works.
  by_name,    ///< `device=NAME`.
  chain,      ///< `providers`: all that work, in order.
};

/// What whereon would try on a host. Nothing here has happened yet; a `Report` says what did.
struct WHEREON_API Plan {
  std::string backend{};
  /// The device or the chain as asked, in canonical names.
  std::string requested{};
  Choice choice = Choice::automatic;
  /// Ends in "cpu" where the session may fall back to it.
  std::vector<Step> chain{};
  /// Whether single nodes may run on the CPU.
  bool cpu_allowed = true;
  Tuning tuning{};
  std::vector<Diagnostic> diagnostics{};

  std::string to_json() const;
};

}  // namespace whereon
