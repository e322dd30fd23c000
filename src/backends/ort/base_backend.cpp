#include "backends/ort/base_backend.hpp"

#include "backends/ort/influences.hpp"
#include "os/denormals.hpp"
#include "os/library.hpp"
#include "os/locale.hpp"
#include "os/signals.hpp"
#include "os/system.hpp"
#include "providers/session_options.hpp"

namespace whereon::backends::ort {
namespace {

// "X.Y.Z" from a "rel-X.Y.Z" with exactly three numbers.
std::optional<std::string> release_in(std::string_view build_info) {
  constexpr std::string_view kMark = "rel-";
  for (auto at = build_info.find(kMark); at != std::string_view::npos;
       at = build_info.find(kMark)) {
    build_info.remove_prefix(at + kMark.size());
    auto digits = build_info.substr(0, build_info.find_first_not_of("0123456789."));
    if (digits.ends_with('.')) digits.remove_suffix(1);
    const Names numbers = split(digits, '.');
    if (numbers.size() == 3 && !contains(numbers, "")) return std::string(digits);
  }
  return std::nullopt;
}

}  // namespace

int api_version_for(const std::string& version) {
  const Names numbers = split(version, '.');
  const auto major = parse_integer(numbers.front());
  const auto minor = numbers.size() > 1 ? parse_integer(numbers[1]) : std::nullopt;
  if (!major || !minor)
    throw os::LibraryError(strf("it reports an invalid version, {}", quote(version)));
  if (std::pair(*major, *minor) < std::pair<std::int64_t, std::int64_t>(1, kOldestApi)) {
    throw os::LibraryError(strf("it is ONNX Runtime {}, which is too old: 1.{} or newer is needed",
                                version, kOldestApi));
  }
  return *major > 1 || *minor > kNewestApi ? kNewestApi : static_cast<int>(*minor);
}

BaseBackend::BaseBackend(const RuntimeInfo& info, std::string_view provisioning,
                         const Libraries& libraries)
    : info_(info),
      plugins_(info, libraries.plugins),
      custom_ops_(libraries.custom_ops),
      provisioning_(provisioning),
      dylib_path_(os::env("ORT_DYLIB_PATH")) {}

RuntimeReport BaseBackend::runtime() const {
  return {.provisioning = provisioning_,
          .dylib_path = dylib_path_,
          .library = info_.path,
          .build_info = info_.build_info,
          .version = release_in(info_.build_info),
          .version_string = info_.version,
          .api_version = info_.api_version,
          .offers = plugins_.all_names()};
}

std::optional<std::vector<std::string>> BaseBackend::plugin_providers() const {
  return plugins_.unusable().empty() ? std::optional(plugins_.configured_names()) : std::nullopt;
}

Influences BaseBackend::influences(const ModelInfo& model) const {
  Influences found{.known = variables_that_change_numbers(),
                   .need_the_original = takes_options_from_model()};
  add_custom_ops(found, model, custom_ops_);
  return found;
}

std::unique_ptr<LoadedModel> BaseBackend::load(const LoadRequest& request) const {
  // The runtime computes as it loads, and its first session would change this thread for good.
  const os::Denormals denormals(
      providers::is_on(request.tuning.session_options, providers::kDenormalsAsZero));
  const os::DecimalPoint decimal_point;
  std::unique_ptr<LoadedModel> loaded;
  os::keeping_signal_stack([&] { loaded = load_with_weights(request); });
  if (takes_options_from_model()) note_options_from_model(request, *loaded);
  if (providers::is_on(loaded->applied.session_options, providers::kDenormalsAsZero) &&
      !os::Denormals::can_be_zero()) {
    loaded->diagnostics.push_back(
        {Level::warning, "setting_ignored",
         strf("{} has no effect on this processor", providers::kDenormalsAsZero)});
  }
  return loaded;
}

std::unique_ptr<LoadedModel> BaseBackend::load_with_weights(const LoadRequest& request) const {
  const auto load_from = [&](const model::ModelFile& reachable) {
    const LoadRequest sent{
        reachable,         request.accelerators,   request.tuning,         request.cpu_allowed,
        request.optimised, request.save_optimised, request.profiler_folder};
    const Recipe recipe = recipe_for(info_, plugins_, sent.accelerators, sent.tuning, &sent);
    auto loaded = load_as_it_is(sent, recipe);
    for (const Fitted& each : recipe.accelerators) loaded->accelerators.push_back(each.step);
    return loaded;
  };
  const auto copy =
      request.optimised ? std::optional(model::ModelFile(*request.optimised)) : std::nullopt;
  const model::ModelFile& file = copy ? *copy : request.model;
  const model::Reach reach = file.reach();
  try {
    if (reach != model::Reach::elsewhere) return load_from(file);
  } catch (const Refusal& refusal) {
    // Versions differ in which links they follow; 1.24.1 refuses the Hugging Face cache's.
    if (reach == model::Reach::plain || !mentions(lower(refusal.what()), "external data path"))
      throw;
  }
  return load_from(file.with_true_locations());
}

OpenedBackend BaseBackend::hand_over(const std::shared_ptr<const BaseBackend>& backend) {
  OpenedBackend opened{backend};
  for (const Failure& failure : backend->plugins_.unusable())
    opened.diagnostics.push_back({Level::warning, "plugin_unusable", join(failure.causes, "; ")});
  return opened;
}

}  // namespace whereon::backends::ort
