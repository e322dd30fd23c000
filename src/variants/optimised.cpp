#include "variants/variants.hpp"

namespace whereon::variants {
namespace {

constexpr const char* kOptimisedModel = "model";

// Null if another process removed or replaced the entry meanwhile. Throws if it does not load.
std::unique_ptr<backends::LoadedModel> load_entry(const backends::Backend& backend,
                                                  backends::LoadRequest request,
                                                  const cache::Entry& entry) {
  request.optimised = entry.files() / backend.optimised_file();
  try {
    auto loaded = backend.load(request);
    if (entry.is_unchanged()) return loaded;
  } catch (const std::runtime_error&) {
    if (entry.is_unchanged()) throw;
  }
  return nullptr;
}

cache::Entry make_entry(const backends::Backend& backend, const Tuning& tuning,
                        const cache::Store& store, const cache::Key& key, bool replace) {
  const auto scratch = store.scratch();
  const fs::path files = scratch->path() / "files";
  os::make_private_folder(files);
  backend.load({.model = key.model,
                .accelerators = {},
                .tuning = tuning,
                .save_optimised = files / backend.optimised_file()});
  return store.add(key, files, replace);
}

}  // namespace

std::unique_ptr<backends::LoadedModel> load_optimised(const backends::Backend& backend,
                                                      const backends::LoadRequest& request,
                                                      const std::function<Entries()>& made_for,
                                                      bool writes, cache::Use& use) {
  if (!use.store) return nullptr;
  const cache::Store& store = *use.store;
  use.report = {.status = "miss", .kind = kOptimisedModel};
  if (!writes && !store.exists()) return nullptr;

  const cache::Key key{kOptimisedModel, request.model, made_for()};
  auto [entry, damage] = store.find(key);
  try {
    if (auto loaded = entry ? load_entry(backend, request, *entry) : nullptr) {
      use.report = {.status = "hit", .kind = kOptimisedModel, .entry = entry->path};
      return loaded;
    }
  } catch (const std::runtime_error& error) {
    damage = store.examine(*entry);
    if (!damage && !writes) {  // the machine may be at fault, as when memory runs out
      use.diagnostics.push_back(
          {Level::warning, "cache_unusable",
           strf("the optimised model is intact but did not load: {}; if this persists, run "
                "whereon cache warm",
                error.what())});
      return nullptr;
    }
  }
  if (damage) use.note_damage(*damage);
  if (!writes && !damage) return nullptr;

  // The copy is what runs from the start, which also proves that it loads.
  const bool replaces = entry && entry->is_unchanged();
  entry.reset();
  try {
    entry = make_entry(backend, request.tuning, store, key, replaces);
    auto loaded = load_entry(backend, request, *entry);
    if (loaded) use.report.entry = entry->path;
    return loaded;
  } catch (const std::runtime_error& failure) {
    if (entry) store.discard(entry->path);
    const auto* error = dynamic_cast<const Error*>(&failure);
    use.note_not_stored(
        error != nullptr && !entry
            ? *error
            : Error(ErrorCode::output,
                    entry ? "the runtime cannot load the optimised model that it has saved"
                          : "the runtime cannot save the optimised model; is the disk full?",
                    {failure.what()}));
    return nullptr;
  }
}

}  // namespace whereon::variants
