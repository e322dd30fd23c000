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

/// A convolution, a Relu and a matrix product: enough to need cuDNN and cuBLAS, or their likes.
struct TinyModel {
  std::string bytes;
  Tensors inputs;
  /// Computed here without any runtime, so that the CPU provider is checked too.
  Tensors expected;
};

TinyModel tiny_model();

}  // namespace whereon::tools::doctor
