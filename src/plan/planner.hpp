#pragma once

#include <whereon/error.hpp>
#include <whereon/host.hpp>
#include <whereon/plan.hpp>

#include "settings/request.hpp"

// Pure functions from what was asked, and a machine and a model as data, to what should be tried.
namespace whereon::planner {

/// All that decides where and how a model runs.
struct Inputs {
  settings::Request request;
  Host host;
  /// The model's forms, the named one first; none for a plan without a model.
  std::vector<Variant> variants{};
  /// What the user's plugins offer, once they are loaded.
  std::optional<std::vector<std::string>> plugin_providers{};
  /// The stored tuning profile, and why it cannot be used.
  std::optional<Profile> profile{};
  std::optional<std::string> profile_problem{};
  /// For `precision=tuned`: how the stored form is run, or why there is none to run.
  std::optional<Profile> tuned{};
  std::optional<std::string> tuned_problem{};
  std::optional<Diagnostic> nothing_was_faster{};
};

/// The request as a plan can be made for it, with the backend that its precision needs. Where that
/// cannot be had, or the application needs the default backend, `strict` throws an `unavailable`
/// error and `lenient` gives the plain request with a warning.
settings::Request settle(settings::Request request, const Host& host);
/// On the default backend, in the model's own precision.
settings::Request as_plain(const settings::Request& request);
/// What `lenient` and `strict` say when the request's backend or precision fails it.
Diagnostic backend_left(const settings::Request& request, const Error& why);
Error backend_refused(const settings::Request& request, const Error& why);

/// For a request that is settled.
Plan make_plan(const Inputs& inputs);

/// The part of a profile that a session may follow. A profile is data from a cache, so it can
/// neither name a library or a file, nor carry a raw option that changes the numbers.
Settings what_tune_varies(const Settings& all);
Diagnostic profile_unusable(const std::string& reason);
Diagnostic tuned_unusable(const std::string& reason);

// The steps of `make_plan`.

/// All of a plan but its candidates.
Plan make_chain(const settings::Request& request, const Host& host);
Tuning make_tuning(const settings::Request& request, const Cpus& cpus);
std::vector<Plan::Candidate> candidates_of(const Plan& plan, const Inputs& inputs,
                                           settings::Precision first_precision);
/// Adds the profile's candidates, or a diagnostic that says why there are none.
void follow_profile(Plan& plan, const Inputs& inputs);
/// The candidates of the form that `precision=tuned` stands for. Where it cannot be used, `lenient`
/// gives none and a diagnostic, and `strict` throws an `unavailable` error.
std::vector<Plan::Candidate> follow_tuned(Plan& plan, const Inputs& inputs);

}  // namespace whereon::planner
