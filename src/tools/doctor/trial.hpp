#pragma once

#include <string>
#include <whereon/session.hpp>
#include <whereon/tensor.hpp>
#include "tools/children/child_session.hpp"
#include "tools/doctor/doctor.hpp"

// The steps of the doctor: what to try, a model to try it on, and one trial in a child.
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

/// The plan for the request, even where that cannot be met: the doctor will explain why.
Plan plan_to_examine(const Settings& settings, const Host& host);

/// The providers that the runtime offers, that whereon knows or that the plan names; the CPU last.
std::vector<std::string> providers_to_try(const Plan& plan, std::vector<std::string> offered);

/// Settings under which `names` register as the plan would have them, and a failure is a report.
Settings settings_to_try(const std::vector<std::string>& names, const Plan& plan,
                         const Settings& given);

/// The largest error, relative to the largest expected value. Infinite where the shapes, the
/// strings or the NaNs differ.
double difference(const Tensor& actual, const Tensor& expected);
/// The largest such error in so many runs of each of the child's cases.
double worst_of(ChildSession& child, const std::vector<Tensors>& expected, int rounds);

/// The nodes that the provider took, and all nodes. Empty if it has none, or that is not known.
std::optional<std::pair<std::size_t, std::size_t>> nodes_of(const Report& report,
                                                            const std::string& provider);

/// Wide enough for TF32 and half precision; a broken provider is off by far more.
double allowed_difference(const Report& report);

/// Adds the checks of `doctor --full` for one provider, under the settings that register it.
/// `may_start` says whether there is time for one.
void check_fully(const Supervisor& supervisor, Settings settings, const std::string& provider,
                 const std::function<bool(const std::string& check)>& may_start,
                 Findings& findings);

/// Takes the folders out of every path, since they may name the user or the user's work.
/// `named` are the paths in the settings.
void anonymise(Findings& findings, const std::vector<fs::path*>& named);

}  // namespace whereon::tools::doctor
