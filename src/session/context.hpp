#pragma once

#include <functional>

#include <whereon/host.hpp>
#include <whereon/plan.hpp>

#include "backends/backend.hpp"
#include "core/text.hpp"
#include "settings/request.hpp"

namespace whereon::session {

/// `given` over this process's environment and configuration file.
settings::Layered layer_over_process(const Settings& given);

/// What stays fixed while a chain is walked: the request, the machine, the plan and the backend.
struct Context {
  /// Checks the settings and plans. Loads nothing.
  explicit Context(const Settings& given);

  /// Opens the backend; if that fails, `opened` says why.
  void open_backend();
  /// After `layered` has changed, or more is known about the providers.
  void plan_again();
  /// Notes why the stored profile is not followed.
  void forgo_profile(const std::string& reason);

  const backends::Backend& backend() const { return *opened.backend; }

  /// The part of a report that holds whatever is reached.
  Report start_report() const;

  settings::Layered layered;
  settings::Request request;
  Host host;
  Plan plan;
  backends::Opened opened;
  /// Set to use another backend than the one that the settings name.
  std::function<backends::Opened(const backends::Libraries&)> opener;
  /// False where runs do not pass through whereon, which then cannot convert their tensors.
  bool converts_tensors = true;
  bool may_follow_profile = true;
  std::optional<ProfileReport> profile;
};

}  // namespace whereon::session
