#pragma once

#include "tools/children/child_session.hpp"
#include "tools/doctor/doctor.hpp"

// One accelerator's examination.
namespace whereon::tools::doctor {

/// What a child said of some accelerators, and how it went on from there.
struct Reply {
  std::optional<Report> report{};
  /// Set where it crashed, hung or met an error.
  std::optional<Finding> failure{};
  /// The largest error of its runs, relative to the reference's largest value; infinite for
  /// results that cannot be compared.
  std::optional<double> difference{};
};

/// Registers the providers of `settings` in a child. If `provider` is the first that does, runs the
/// model on it, or else the built-in one. Throws if the user's model is at fault.
Reply try_in_child(const Supervisor& supervisor, const Settings& settings,
                   const std::optional<std::string>& provider,
                   const std::optional<fs::path>& model);

Finding judge(const std::string& name, const Reply& reply);

}  // namespace whereon::tools::doctor
