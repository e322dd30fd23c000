#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <whereon/plan.hpp>
#include <whereon/report.hpp>
#include <whereon/settings.hpp>

namespace whereon {

/// What `tune` has found for one model. Settings that keep its numbers are followed by sessions
/// under `policy=auto`; a lossy form is used only under `precision=tuned`.
struct Tuned {
  /// "latency", "throughput" or "memory".
  std::string aim{};
  Settings settings{};
  /// Where the record is stored.
  std::filesystem::path file{};
  /// The provider that the settings were measured on.
  std::optional<std::string> measured_on{};
  /// What their number of threads suits, as in "8 for 2 workers".
  std::string cpus{};
  /// Set for a lossy form. It has no accuracy if nothing that met the bounds was faster.
  std::optional<TunedReport> form{};
  /// The form's own file, unless it runs the model as named.
  std::optional<Variant> model{};
  /// A form that met the same bounds and needs less, for a machine that cannot run this one.
  std::shared_ptr<const Tuned> second_choice{};
};

/// Reports call a record without a lossy form the model's profile.
using Profile = Tuned;

}  // namespace whereon
