#pragma once

#include <whereon/error.hpp>
#include <whereon/host.hpp>
#include <whereon/tuned.hpp>

#include "settings/request.hpp"

// Pure functions from what was asked, and a machine and a model as data, to what should be tried.
namespace whereon::planner {

/// A record of `tune`, or why the one that is needed cannot be read.
struct Lookup {
  std::optional<Tuned> record{};
  std::optional<std::string> problem{};
};

/// All that decides where and how a model runs.
struct Inputs {
  settings::Request request;
  Host host;
  /// The model's forms, the named one and then any fp16 file; none for a plan without a model.
  std::vector<Variant> variants{};
  /// What the user's plugins offer, once they are loaded.
  std::optional<std::vector<std::string>> plugin_providers{};
  Lookup tuned_settings{};
  /// Only under `precision=tuned`.
  Lookup tuned_form{};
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

/// The part of a record that a session may follow. It can neither name a library or a file, nor
/// carry a raw option that changes the numbers.
Settings what_tune_varies(const Settings& all);
Diagnostic record_unusable(Plan::Source source, const std::string& reason);

// The steps of `make_plan`.

/// All of a plan but its candidates.
Plan make_chain(const settings::Request& request, const Host& host);
Tuning make_tuning(const settings::Request& request, const Cpus& cpus);
std::vector<Plan::Candidate> candidates_of(const Plan& plan, const Inputs& inputs,
                                           settings::Precision first_precision);
/// The candidates of a record, or none and a diagnostic that says why. For a form that cannot be
/// used, `strict` throws an `unavailable` error instead.
std::vector<Plan::Candidate> follow_record(Plan::Source source, Plan& plan, const Inputs& inputs);

}  // namespace whereon::planner
