#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/session.hpp>
#include <whereon/workload.hpp>

#include "core/files.hpp"

namespace whereon::tools::doctor {

struct Options {
  Settings settings{};
  /// Tried in place of the built-in model, on made-up inputs.
  std::optional<fs::path> model{};
  Supervision supervision{};
  /// Also makes the `checks`, within two minutes, and leaves private paths out.
  bool full = false;
};

struct Finding {
  std::string name{};
  bool works = false;
  /// False where neither the runtime, the hardware nor the settings point to it.
  bool matters = true;
  /// One of the report's reasons, or "crashed", "timed_out" or "wrong_numbers".
  std::optional<std::string> reason{};
  std::vector<std::string> causes{};
  std::vector<std::string> hints{};
  Device device{};
  /// The nodes that it took, and all nodes.
  std::optional<std::pair<std::size_t, std::size_t>> nodes{};
  /// The largest error, relative to the reference's largest value.
  std::optional<double> difference{};
};

/// A backend that the settings do not name, tried on the CPU.
struct OtherBackend {
  Finding finding{};
  std::optional<RuntimeReport> runtime{};
};

struct Check {
  std::string provider{};
  std::string check{};
  bool passed = false;
  /// What was seen, or why nothing was.
  std::string detail{};
};

struct Findings {
  Host host{};
  Plan plan{};
  std::optional<fs::path> model{};
  std::optional<RuntimeReport> runtime{};
  std::vector<RejectedLibrary> rejected_libraries{};
  std::vector<Diagnostic> diagnostics{};
  std::vector<Finding> accelerators{};
  std::vector<OtherBackend> other_backends{};
  /// The CPU's instructions for those types.
  std::vector<std::string> bf16_instructions{};
  std::vector<std::string> int8_instructions{};
  /// How `precision=bf16` fares, under the name of the backend that would compute it.
  std::optional<Finding> bf16{};
  /// Something in the chain that the settings ask for works.
  bool request_works = false;
  std::vector<Check> checks{};
  /// Those that do not apply, or for which the time ran out.
  std::vector<Check> not_checked{};

  std::string to_json() const;
};

/// Tries each accelerator in a child process; loads nothing into this one, and leaves no file.
/// Throws only for bad settings or a bad model.
Findings examine(const Options& options);

}  // namespace whereon::tools::doctor
