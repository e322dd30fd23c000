// What the cache holds, and what `tune` has stored.
#include "session/resolve.hpp"

#include <whereon/session.hpp>

namespace whereon {
namespace {

// Gives `work` the key and the settings of a session under `device=auto`.
template <class Work>
auto as_automatic(const fs::path& model, const Settings& given, const Work& work) {
  Settings settings = layered_settings_for(model, given);
  settings.device = "auto";
  settings.providers.clear();
  settings.cache = "read";
  if (session::request_for(settings).precision != settings::Precision::bf16)
    settings.precision = "auto";
  const auto request = planner::settle(session::request_for(settings), Host::current());
  const auto opened = session::open_backend(request.backend, request);
  if (opened.error) throw Error(*opened.error);
  const variants::Variants forms(model::locate(model), request);
  return work(session::key_of_settings(request, forms, *opened.backend, Host::current()),
              request.settings);
}

}  // namespace

CacheEntries list_cache(const Settings& settings) {
  return cache::Store(layered_settings(settings)).list();
}

CacheEntries clear_cache(const std::optional<fs::path>& model, const Settings& settings) {
  const Settings layered = layered_settings(settings);
  std::optional<std::vector<std::string>> digests;
  if (model) {
    const auto [named, half] = model::locate(*model);
    const Settings its_own = layered_settings_for(named, layered);
    digests = {model::file_under(its_own, named).digest()};
    try {
      if (half) digests->push_back(model::file_under(its_own, *half).digest());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what is no model has no entries
    }
  }
  return cache::Store(layered).clear(digests);
}

CacheEntries list_tuned(const Settings& settings) {
  return tuned::list(layered_settings(settings));
}

CacheEntries clear_tuned(const std::optional<fs::path>& model, const Settings& settings) {
  if (!model) return tuned::clear(std::nullopt, layered_settings(settings));
  const Settings layered = layered_settings_for(*model, settings);
  return tuned::clear(model::file_under(layered, *model).digest(), layered);
}

std::optional<Tuned> stored_profile(const fs::path& model, const Settings& settings) {
  return as_automatic(model, settings, [](const cache::Key& key, const Settings& place) {
    auto found = session::look_for(key, place).record;
    if (found) found->settings = planner::what_tune_varies(found->settings);
    return found;
  });
}

Tuned store_profile(const fs::path& model, const Tuned& profile, const Settings& settings) {
  Tuned kept{profile.aim, planner::what_tune_varies(settings::normalise(profile.settings))};
  kept.measured_on = profile.measured_on;
  kept.file = as_automatic(model, settings, [&](const cache::Key& key, const Settings& place) {
    return tuned::store({kept}, key, place);
  });
  return kept;
}

}  // namespace whereon
