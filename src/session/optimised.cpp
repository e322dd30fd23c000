#include "session/optimised.hpp"

namespace whereon::session {
namespace {

constexpr const char* kOptimisedFile = "model.onnx";

// Null if another process removed or replaced the entry meanwhile. Throws if it does not load.
std::unique_ptr<backends::Engine> load_entry(const Context& context, const cache::Entry& entry) {
  try {
    const model::ModelFile copy(entry.files() / kOptimisedFile);
    auto engine = context.backend().load(
        {.model = copy, .accelerators = {}, .tuning = context.plan.tuning, .is_optimised = true});
    if (entry.is_unchanged()) return engine;
  } catch (const std::runtime_error&) {
    if (entry.is_unchanged()) throw;
  }
  return nullptr;
}

cache::Entry make_entry(const Context& context, const cache::Store& store, const cache::Key& key) {
  const auto scratch = store.scratch();
  const fs::path files = scratch->path() / "files";
  os::make_private_folder(files);
  context.backend().load({.model = key.model,
                          .accelerators = {},
                          .tuning = context.plan.tuning,
                          .save_optimised = files / kOptimisedFile});
  return store.add(key, files, /*replace=*/false);
}

}  // namespace

std::unique_ptr<backends::Engine> load_optimised(const Context& context, const cache::Store& store,
                                                 const model::ModelFile& file, CacheUse& use) {
  use.report = {.status = "miss", .kind = "model"};
  const bool writes = context.request.settings.cache == "write";
  if (!writes && !store.exists()) return nullptr;

  const cache::Key key{"model", file, circumstances(context, context.plan.tuning)};
  auto [entry, damage] = store.find(key);
  try {
    if (auto engine = entry ? load_entry(context, *entry) : nullptr) {
      use.report = {.status = "hit", .kind = "model", .entry = entry->path};
      return engine;
    }
  } catch (const std::runtime_error& error) {
    store.discard(entry->path);
    damage = error.what();
  }
  if (damage) use.note_damage(*damage);
  if (!writes && !damage) return nullptr;

  // The copy is what runs from the start, which also proves that it loads.
  entry.reset();
  try {
    entry = make_entry(context, store, key);
    auto engine = load_entry(context, *entry);
    if (engine) use.report.entry = entry->path;
    return engine;
  } catch (const std::runtime_error& failure) {
    if (entry) store.discard(entry->path);
    const auto* error = dynamic_cast<const Error*>(&failure);
    use.note_not_stored(
        error != nullptr && !entry
            ? *error
            : Error(ErrorCode::output,
                    "the runtime cannot save the optimised model; is the disk full?",
                    {failure.what()}));
    return nullptr;
  }
}

}  // namespace whereon::session
