#include "session/resolve.hpp"

#include "os/denormals.hpp"
#include "os/lifetime.hpp"
#include "os/system.hpp"
#include "providers/session_options.hpp"

namespace whereon::session {

settings::Layered layer_over_process(const Settings& given, const Model& model) {
  Entries others = os::env_starting_with("ORT_");
  others.merge(os::env_starting_with(settings::kWebConcurrency));
  auto layered = settings::layer(given, {.variables = os::env_starting_with(settings::kEnvPrefix),
                                         .home = os::home(),
                                         .path_separator = os::layout().path_separator,
                                         .runtime_variables = std::move(others)});
  if (!model || layered.settings.models.empty()) return layered;
  if (const auto* bytes = std::get_if<ModelBytes>(&*model)) {
    settings::narrow(layered, {},
                     [&] { return model::file_under(layered.settings, *bytes).digest(); });
  } else {
    const fs::path file = fs::absolute(model::locate(std::get<fs::path>(*model)).model);
    settings::narrow(layered, file.lexically_normal(),
                     [&] { return model::file_under(layered.settings, file).digest(); });
  }
  return layered;
}

settings::Request request_for(const Settings& given, const Model& model) {
  return request_for(layer_over_process(given, model));
}

settings::Request request_for(const settings::Layered& layered) {
  settings::Request request = settings::resolve(layered);
  // The program has chosen this for its thread. It changes the numbers, so the report must show it.
  if (os::Denormals::are_zero() && backends::is_default(request.backend))
    request.settings.session_options.emplace(providers::kDenormalsAsZero, "1");
  return request;
}

backends::Libraries libraries_for(const std::string& backend, const settings::Request& request) {
  backends::Libraries libraries{request.settings.*backends::named(backend).library};
  if (request.uses_plugins()) libraries.plugins = request.settings.plugins;
  libraries.custom_ops = request.settings.custom_ops;
  if (request.settings.shared_threads.value_or(request.policy.shared_threads == true))
    libraries.shared_threads = planner::make_tuning(request, Host::current().cpus);
  return libraries;
}

backends::OpenedBackend open_backend(const std::string& name, const settings::Request& request,
                                     const RuntimeOpener& opener) {
  const os::InRuntime in_runtime;
  const backends::Libraries libraries = libraries_for(name, request);
  return (opener && backends::is_default(name) ? opener : backends::named(name).open)(libraries);
}

variants::Variants variants_of(const NamedModel& model, const settings::Request& request,
                               const Host* host) {
  const auto* path = std::get_if<fs::path>(&model);
  variants::Variants forms(
      path != nullptr ? variants::ModelSource(model::locate(*path)) : std::get<ModelBytes>(model),
      request);
  if (request.precision == settings::Precision::tuned)
    forms.add_tuned(request.settings, host != nullptr ? *host : Host::current());
  return forms;
}

Resolved resolve(const settings::Request& given, const variants::Variants* model,
                 const RuntimeOpener& opener, const Host& host) {
  const settings::Request request = planner::settle(given, host);
  Resolved resolved{
      {.request = request, .host = host}, open_backend(request.backend, request, opener), opener};
  const auto& backend = resolved.opened.backend;
  if (backend && request.uses_plugins()) resolved.plugin_providers = backend->plugin_providers();
  if (model != nullptr) {
    resolved.variants = model->list();
    resolved.tuned_form = {model->tuned(), model->tuned_problem()};
    if (backend)
      resolved.tuned_settings =
          look_for(key_of_settings(request, *model, *backend, host), request.settings);
    if (const auto& file = request.settings.expect_outputs)
      resolved.expected = SavedOutputs::read(*file);
  }
  resolved.plan = planner::make_plan(resolved);
  return resolved;
}

cache::Key key_of_settings(const settings::Request& request, const variants::Variants& model,
                           const backends::Backend& backend, const Host& host) {
  const auto half = model.list().size() > 1 ? model.list().back().path : std::nullopt;
  return tuned::key_of_settings(model.named(), half, request.settings, request.backend,
                                backend.runtime(), host);
}

planner::Lookup look_for(const cache::Key& key, const Settings& settings) try {
  auto record = tuned::find(key, settings);
  if (record && (record->form || record->model))
    return {.problem = utf8(record->file) + " holds a lossy form"};
  return {std::move(record)};
} catch (const std::system_error&) {
  return {};  // the model has gone, which its load will tell
} catch (const std::runtime_error& error) {
  return {.problem = one_line(error.what())};
}

}  // namespace whereon::session
