#include "session/engine_cache.hpp"

#include "providers/provider.hpp"

namespace whereon::session {
namespace {

constexpr const char* kEngines = "engines";

// A user who sets any of a provider's cache options has taken charge of its cache. For a CPU it
// compiles quickly, and the official OpenVINO runtime lacks the library that reads such engines.
bool keeps_engines(const Step& step, const Device& device) {
  const auto* provider = providers::find(step.name);
  return provider != nullptr && !provider->cache_folder_options.empty() &&
         device.kind != DeviceKind::cpu &&
         std::ranges::none_of(step.options, [](const auto& option) {
           return mentions(lower(option.first), "cache");
         });
}

std::string identity_of(const Step& step, const Device& device) {
  std::vector<std::string> parts{device.name.value_or("?"), device.driver.value_or("?")};
  for (const auto& [key, value] : step.options) {
    if (!key.ends_with("user_compute_stream"))  // an address
      parts.push_back(strf("{}={}", key, providers::stable_spelling(step.name, value)));
  }
  for (const auto& library : device.libraries) {
    std::error_code ignored;
    const fs::path file = fs::weakly_canonical(to_path(library), ignored);
    parts.push_back(strf("{} of {} bytes", utf8(file.filename()), fs::file_size(file, ignored)));
  }
  return join(parts);
}

std::unique_ptr<cache::Scratch> scratch_anywhere(const cache::Store& store) {
  try {
    return store.scratch();
  } catch (const Error&) {  // a read-only cache can still be read
    return std::make_unique<cache::Scratch>(fs::temp_directory_path());
  }
}

}  // namespace

std::unique_ptr<EngineCache> EngineCache::prepare(const Route& route, Entries made_for,
                                                  const model::ModelFile& file, const Group& group,
                                                  cache::Use& use) {
  std::vector<std::string> keepers;
  for (const Step& step : group) {
    if (keeps_engines(step, route.device_of(step))) keepers.push_back(step.name);
  }
  if (keepers.empty() || !use.store) return nullptr;
  const cache::Store& store = *use.store;
  made_for["providers"] = join(names_of(group));
  for (const Step& step : group) made_for[step.name] = identity_of(step, route.device_of(step));
  for (const std::string& name : keepers) {
    if (providers::find(name)->caches_by_path)
      made_for["path"] = utf8(file.info().path.value_or(""));
  }
  std::unique_ptr<EngineCache> engines(new EngineCache(store, {kEngines, file, made_for}));

  use.report = {.status = "miss", .kind = kEngines};
  const auto [entry, damage] = store.find(engines->key_.value());
  if (damage) use.note_damage(*damage);
  try {
    engines->scratch_ = scratch_anywhere(store);
    std::error_code error;
    if (entry) fs::copy(entry->files(), engines->folder(), fs::copy_options::recursive, error);
    if (entry && !error && entry->is_unchanged()) {
      use.report.entry = engines->given_from_ = entry->path;
      engines->given_ = engines->stored_ = cache::contents_of(engines->folder());
    } else {
      fs::remove_all(engines->folder());
    }
    engines->group_ = group;
    engines->make_folders();
  } catch (const std::system_error& error) {
    use.note_not_stored(Error(ErrorCode::output, "there is no room for compiled engines",
                              {error.code().message()}));
    return nullptr;
  }
  for (Step& step : engines->group_) {
    if (!contains(keepers, step.name)) continue;
    const auto& provider = *providers::find(step.name);
    for (const auto key : provider.cache_switch_options)
      step.options.emplace(key, provider.booleans_as_words ? "true" : "1");
    for (const auto key : provider.cache_folder_options)
      step.options.emplace(key, utf8(engines->folder() / step.name));
  }
  return engines;
}

void EngineCache::forget_the_model() {
  const cache::Key given = key_.value();
  const std::string sample = given.model.info().path ? "" : cache::sample_of(given.model);
  own_model_.emplace(given.model).release();
  key_.emplace(cache::Key{given.kind, *own_model_, given.made_for, sample});
}

void EngineCache::make_folders() const {
  for (const Step& step : group_) os::make_private_folder(folder() / step.name);
}

bool EngineCache::is_hit() const { return given_from_ && cache::contents_of(folder()) == given_; }

void EngineCache::start_afresh() {
  if (given_from_) store_.discard(*given_from_);
  given_from_.reset();
  stored_.clear();
  std::error_code ignored;
  for (const auto& [path, stamp] : cache::contents_of(folder()))
    fs::remove(folder() / path, ignored);
}

void EngineCache::store(cache::Use& use) {
  const cache::Contents now = cache::contents_of(folder());
  if (now.empty() || now == stored_) return;
  stored_ = now;
  try {
    const auto copy = store_.scratch();
    std::error_code error;
    fs::copy(folder(), copy->path() / "files", fs::copy_options::recursive, error);
    if (error)
      throw Error(ErrorCode::output, "cannot copy the compiled engines", {error.message()});
    use.report.entry = store_.add(key_.value(), copy->path() / "files", /*replace=*/true).path;
  } catch (const Error& error) {
    use.note_not_stored(error);
  }
}

}  // namespace whereon::session
