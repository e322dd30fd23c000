#pragma once

#include <optional>
#include <string>

#include <whereon/device.hpp>

/// The settings that go unchanged from the user, or from a policy, to the runtime: each with its
/// type, name and help text. A row is an optional field of `Settings`, `Policy`, `Tuning` and
/// `AppliedSettings`. It is also a flag, an environment variable, a key and a field of the report.
#define WHEREON_RUNTIME_SETTINGS(ROW)                                   \
  ROW(int, inter_threads, "threads across operators")                   \
  ROW(bool, cpu_arena, "keep CPU memory in an arena")                   \
  ROW(bool, spin, "let waiting threads spin")                           \
  ROW(bool, shared_threads, "use one pool of threads for all sessions") \
  ROW(bool, parallel, "run independent nodes side by side")             \
  ROW(bool, memory_pattern, "plan a run's memory from the run before")

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name
#define WHEREON_SETTING_FIELD(Type, name, help) std::optional<Type> name{};

namespace whereon {

/// How a runtime is tuned. An empty field is the runtime's default. `Stage` makes what is planned
/// and what happened two types, so that a plan cannot be reported by mistake.
template <class Stage>
struct RuntimeSettings {
  std::string policy{};
  std::optional<std::string> opt_level{};
  std::optional<int> intra_threads{};
  /// What decided `intra_threads`: "setting", "application", "policy", "physical_cores",
  /// "performance_cores", "logical_cpus", "affinity", "quota", "allowed_cpus", "workers",
  /// "profile", "backend", "variable", "model", "thread_limit" or "fork".
  std::optional<std::string> threads_decided_by{};
  WHEREON_RUNTIME_SETTINGS(WHEREON_SETTING_FIELD)
  std::optional<bool> idle_between_runs{};
  std::optional<bool> shrink_arena{};
  Entries session_options{};
  /// "bf16" where the runtime may compute in that, in place of the model's float32.
  std::optional<std::string> precision{};

  /// The number of threads was given as such, by the user or by the application.
  bool has_fixed_threads() const {
    return threads_decided_by == "setting" || threads_decided_by == "application";
  }
};

namespace stage {
struct Planned;
struct Applied;
}  // namespace stage

/// The settings to apply.
using Tuning = RuntimeSettings<stage::Planned>;
/// The settings that the runtime accepted.
using AppliedSettings = RuntimeSettings<stage::Applied>;

}  // namespace whereon
