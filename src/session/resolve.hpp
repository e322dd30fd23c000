#pragma once

#include <functional>
#include "accuracy/saved_outputs.hpp"
#include "backends/backend.hpp"
#include "plan/planner.hpp"
#include "variants/variants.hpp"

namespace whereon::session {

/// Opens the application's own runtime, in place of the default backend's.
using RuntimeOpener = std::function<backends::OpenedBackend(const backends::Libraries&)>;

/// All that decides where a model runs, and the plan that follows. It is made once and kept const.
struct Resolved : planner::Inputs {
  /// The backend that the settings name, or why it cannot be opened.
  backends::OpenedBackend opened{};
  RuntimeOpener opener{};
  Plan plan{};
  std::optional<SavedOutputs> expected{};
};

/// A model as the caller names it.
using NamedModel = std::variant<fs::path, ModelBytes>;
/// The one whose own settings apply, if any.
using Model = std::optional<NamedModel>;

/// `given` over this process's environment and configuration file.
settings::Layered layer_over_process(const Settings& given, const Model& model = {});
/// That, checked as a whole. Loads nothing.
settings::Request request_for(const Settings& given, const Model& model = {});
settings::Request request_for(const settings::Layered& layered);

/// All of the forms that the request may load. `host` is by default this machine.
variants::Variants variants_of(const NamedModel& model, const settings::Request& request,
                               const Host* host = nullptr);

/// Settles the request, opens its backend, looks for what `tune` has stored, and plans. `model` is
/// null for no model.
Resolved resolve(const settings::Request& given, const variants::Variants* model,
                 const RuntimeOpener& opener = {}, const Host& host = Host::current());

backends::Libraries libraries_for(const std::string& backend, const settings::Request& request);
backends::OpenedBackend open_backend(const std::string& name, const settings::Request& request,
                                     const RuntimeOpener& opener = {});

cache::Key key_of_settings(const settings::Request& request, const variants::Variants& model,
                           const backends::Backend& backend, const Host& host);
planner::Lookup look_for(const cache::Key& key, const Settings& settings);

}  // namespace whereon::session
