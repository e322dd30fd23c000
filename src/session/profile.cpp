#include "session/resolve.hpp"

#include <whereon/session.hpp>

#include "cache/store.hpp"
#include "core/json.hpp"
#include "os/output.hpp"

namespace whereon {
namespace session {
namespace {

// Pinned, because it is tiny and only a user can make it again.
constexpr cache::Kind kProfile{"profile", /*is_pinned=*/true};
constexpr int kProfileFormat = 1;
constexpr const char* kProfileFile = "profile.json";
constexpr std::size_t kLargestProfile = 1'000'000;

cache::Key profile_key(const settings::Request& request, const variants::Variants& model,
                       const backends::Backend& backend, const Host& host) {
  Entries made_for = circumstances(request.backend, backend, host);
  made_for["offers"] = join(backend.runtime().offers);
  made_for["cpus"] = tuned::cpus_text(request.settings, host);
  if (request.precision == settings::Precision::bf16) made_for["precision"] = "bf16";
  if (model.files().size() > 1 && !model.tuned())
    made_for["fp16_model"] = cache::sample_of(model.files()[1]);
  return {kProfile, model.named(), made_for};
}

// The request and the backend of a session under `device=auto`.
std::pair<settings::Request, std::shared_ptr<const backends::Backend>> as_automatic(
    Settings settings) {
  settings.device = "auto";
  settings.providers.clear();
  settings.cache = "read";
  if (request_for(settings).precision != settings::Precision::bf16) settings.precision = "auto";
  const auto request = planner::settle(request_for(settings), Host::current());
  const auto opened = open_backend(request.backend, request);
  if (opened.error) throw Error(*opened.error);
  return {request, opened.backend};
}

// The key of a profile covers only the backend that the session asks for.
std::optional<std::string> version_of_other_backend(const Profile& profile,
                                                    const settings::Request& request) {
  const std::string name = profile.settings.backend.value_or(request.backend);
  const auto backend = name != request.backend ? open_backend(name, request).backend : nullptr;
  return backend ? std::optional(backend->runtime().version_string) : std::nullopt;
}

}  // namespace

std::optional<std::string> why_outdated(const Profile& profile, const settings::Request& request) {
  const auto installed = version_of_other_backend(profile, request);
  if (!installed || installed == profile.backend_version) return std::nullopt;
  const std::string& name = profile.settings.backend.value();
  if (!profile.backend_version)
    return strf("it chose {} without checking that it can do all that {} can", name,
                request.backend);
  return strf("it was measured on {} {}, but {} is installed", name, *profile.backend_version,
              *installed);
}

Profile parse_profile(std::string_view text) {
  const Json json = parse_json(text, ErrorCode::config);
  if (!json.is_object() || json.value("schema", Json()) != kProfileFormat ||
      !json.value("aim", Json()).is_string() || !json.contains("settings")) {
    throw Error(ErrorCode::config, strf("it is not a profile of schema {}", kProfileFormat));
  }
  const auto text_at = [&](const char* key) {
    return json.value(key, Json()).is_string() ? optional_at<std::string>(json, key) : std::nullopt;
  };
  const Settings all = Settings::from_json(dump(json.at("settings")));
  // The first release stored any raw option. They are read, and the planner leaves them out.
  Settings kept = planner::what_tune_varies(all);
  kept.options = all.options;
  kept.session_options = all.session_options;
  return {json.at("aim"), kept, {}, text_at("measured_on"), text_at("backend_version")};
}

std::optional<Profile> find_profile(const settings::Request& request,
                                    const variants::Variants& model,
                                    const backends::Backend& backend, const Host& host) {
  const auto store = cache::store_for(request.settings);
  if (!store || !store->exists()) return std::nullopt;
  const auto [entry, damage] = store->find(profile_key(request, model, backend, host));
  if (damage) throw Error(ErrorCode::config, *damage);
  if (!entry) return std::nullopt;
  const fs::path file = entry->files() / kProfileFile;
  Profile profile = parse_profile(read_file(file, kLargestProfile, ErrorCode::config));
  profile.file = file;
  return profile;
}

}  // namespace session

std::optional<Profile> stored_profile(const fs::path& model, const Settings& settings) {
  const auto [request, backend] = session::as_automatic(layered_settings_for(model, settings));
  const variants::Variants forms(model::locate(model), request);
  try {
    return session::find_profile(request, forms, *backend, Host::current());
  } catch (const std::runtime_error&) {
    return std::nullopt;  // a session would not follow it either
  }
}

Profile store_profile(const fs::path& model, const Profile& profile, const Settings& settings) {
  using namespace session;
  const auto [request, backend] = as_automatic(layered_settings_for(model, settings));
  const variants::Variants forms(model::locate(model), request);
  const cache::Store store(request.settings);
  Profile kept = profile;
  kept.settings = planner::what_tune_varies(settings::normalise(profile.settings));
  kept.backend_version = version_of_other_backend(kept, request);
  const Json json = {{"schema", kProfileFormat},
                     {"aim", kept.aim},
                     {"settings", kept.settings},
                     {"measured_on", kept.measured_on},
                     {"backend_version", kept.backend_version}};

  const auto scratch = store.scratch();
  const fs::path files = scratch->path() / "files";
  std::error_code ignored;  // writing the file will tell
  fs::create_directory(files, ignored);
  os::write_file(files / kProfileFile, dump(json) + "\n");
  const auto entry =
      store.add(profile_key(request, forms, *backend, Host::current()), files, /*replace=*/true);
  kept.file = entry.files() / kProfileFile;
  return kept;
}

}  // namespace whereon
