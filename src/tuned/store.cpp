#include "tuned/store.hpp"

#include <random>
#include <thread>

#include "core/text.hpp"
#include "model/locate.hpp"
#include "os/output.hpp"

namespace whereon::tuned {
namespace {

constexpr int kTriesToLock = 1000;
constexpr std::chrono::milliseconds kBetweenTries(30);

bool is_form(const cache::Key& key) { return key.kind == cache::kFormKind; }

std::optional<fs::path> root_for(const Settings& settings) {
  if (settings.tuned_dir) return fs::absolute(*settings.tuned_dir);
  if (settings.cache_dir) return fs::absolute(*settings.cache_dir) / "tuned";
  const auto home = os::data_home();
  return home ? std::optional(*home / "whereon" / "tuned") : std::nullopt;
}

// A form in `tuned_dir` is meant to go to other machines.
std::string name_for(const cache::Key& key, const Settings& settings) {
  return (is_form(key) && settings.tuned_dir ? std::string(key.kind) : cache::slot_of(key)) +
         ".json";
}

// The cache remembers the digests of files that have not changed.
std::string digest_of(const model::ModelFile& file, const Settings& settings) {
  const auto cache = cache::Use(settings).store;
  return cache ? cache->digest_of(file) : file.digest();
}

Record checked(const fs::path& file, const std::string& original, const Settings& settings) {
  Record record = read(file);
  for (const Record* choice : choices_in(record)) {
    if (choice->form && choice->form->original_digest != original) {
      throw Error(ErrorCode::config, strf("{} was made from another model, {}", utf8(file),
                                          choice->form->original_digest));
    }
    if (choice->weights && digest_of(*choice->weights, settings) != choice->digest) {
      throw Error(ErrorCode::config,
                  strf("{} is not the file that was measured", choice->weights->label()));
    }
  }
  return record;
}

// Empty if no model has a record of that name, which is known without reading the whole model.
std::optional<fs::path> file_for(const cache::Key& key, const Settings& settings) {
  const auto root = folder_for(key, settings);
  if (!root || !is_folder(*root)) return std::nullopt;
  if (const auto reason = settings.tuned_dir ? std::nullopt : cache::distrust_of(*root, *root))
    throw Error(ErrorCode::config, *reason);
  const std::string name = name_for(key, settings);
  if (std::ranges::none_of(list_folder(*root),
                           [&](const fs::path& each) { return is_present(each / name); }))
    return std::nullopt;
  const fs::path file = folder_in(*root, digest_of(key.model, settings)) / name;
  return is_present(file) ? std::optional(file) : std::nullopt;
}

// Records used to be entries of the cache.
std::optional<fs::path> file_in_cache(const cache::Key& key, const Settings& settings) {
  const auto cache = settings.tuned_dir ? std::nullopt : cache::store_for(settings);
  const auto [entry, damage] = cache ? cache->find(key) : cache::Found();
  if (damage) {
    throw Error(ErrorCode::config,
                strf("its entry in {} was damaged: {}", utf8(cache->root()), *damage));
  }
  return entry ? std::optional(entry->files() / strf("{}.json", key.kind)) : std::nullopt;
}

// What goes with a record, and what a killed process has left of another of its name.
std::vector<fs::path> weights_of(const fs::path& file) {
  std::vector<fs::path> paths = list_folder(file.parent_path(), utf8(file.stem()) + ".");
  std::erase(paths, file);
  try {
    if (const auto weights = read(file).weights) append(paths, weights->files());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is none, or it is damaged
  }
  std::erase_if(paths, [&](const fs::path& each) { return !is_within(each, file.parent_path()); });
  return paths;
}

void remove_each(const std::vector<fs::path>& paths) {
  std::error_code ignored;  // Windows keeps what is in use, until the next time
  for (const fs::path& path : paths) fs::remove_all(path, ignored);
}

// Two writers would each remove the other's weights.
std::unique_ptr<os::FolderLock> lock_to_write(const fs::path& folder) {
  for (int tries = 0; tries < kTriesToLock; ++tries) {
    if (auto lock = os::FolderLock::try_to_take(folder)) return lock;
    std::this_thread::sleep_for(kBetweenTries);
  }
  throw std::system_error(std::make_error_code(std::errc::no_lock_available));
}

void replace(const fs::path& file, const Record& record, Json json) {
  const fs::path folder = file.parent_path();
  const cache::Scratch scratch(folder);
  Entries names;  // two choices may be the same file, on different backends
  for (const Record* choice : choices_in(record)) {
    // The digest comes first, since the copy is held to it.
    if (!choice->weights || names.contains(choice->weights->digest())) continue;
    const std::string name = strf("{}.{:08x}", utf8(file.stem()), std::random_device()());
    names[choice->weights->digest()] = name;
    const fs::path copy = scratch.path() / name;
    fs::create_directory(copy);
    choice->weights->copy_to(copy / kModelFile);
    for (const auto& [path, stamp] : cache::contents_of(copy)) os::flush_to_disk(copy / path);
  }
  json.update(json_of(record, names));
  const auto lock = lock_to_write(folder);
  const auto earlier = weights_of(file);
  for (const auto& [digest, name] : names) fs::rename(scratch.path() / name, folder / name);
  os::write_file(file, dump(json) + "\n");
  remove_each(earlier);
}

std::vector<CacheEntry> records_in(const fs::path& root, const Settings& settings) {
  std::vector<CacheEntry> found;
  for (const fs::path& folder : list_folder(root)) {
    for (const fs::path& file : list_folder(folder)) {
      CacheEntry entry = cache::describe(file, file);
      if (!entry.pinned || file.extension() != ".json") continue;
      entry.digest = "xxh128:" + utf8(folder.filename());
      entry.size_bytes = os::stamp_of(file).value_or(os::FileStamp()).size;
      try {
        const Record record = checked(file, entry.digest, settings);
        for (const Record* choice : choices_in(record)) {
          if (choice->weights && (choice == &record || choice->digest != record.digest))
            entry.size_bytes += choice->weights->info().size_bytes;
        }
      } catch (const Error&) {
        entry.damaged = true;
      }
      found.push_back(std::move(entry));
    }
  }
  return found;
}

}  // namespace

std::string runtime_text(const Report& report) {
  return strf("{} {}", report.backend, report.runtime.value().version_string);
}

std::string cpus_text(const Settings& settings, const Host& host) {
  return strf("{} for {}", host.cpus.allowed, count_of(settings.workers.value_or(1), "worker"));
}

cache::Key key_of_settings(const model::ModelFile& original, const std::optional<fs::path>& half,
                           const Settings& settings, const std::string& backend,
                           const RuntimeReport& runtime, const Host& host) {
  Entries made_for = cache::circumstances(backend, runtime, host);
  made_for["offers"] = join(runtime.offers);
  made_for["cpus"] = cpus_text(settings, host);
  try {
    if (settings.precision == "bf16") {
      made_for["precision"] = "bf16";
    } else if (half) {
      made_for["fp16_model"] = cache::sample_of(model::file_under(settings, *half));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): often an LFS pointer
  }
  return {cache::kSettingsKind, original, made_for};
}

cache::Key key_of_form(const model::ModelFile& original, const Host& host) {
  std::vector<std::string> devices;
  for (const Hardware& device : host.devices) devices.push_back(device.pci_id.value_or("?"));
  return {cache::kFormKind, original, {{"cpu", cache::cpu_text(host)}, {"devices", join(devices)}}};
}

std::optional<fs::path> folder_for(const cache::Key& key, const Settings& settings) {
  const bool is_off = settings.cache == "off" && !(is_form(key) && settings.tuned_dir);
  return is_off ? std::nullopt : root_for(settings);
}

fs::path folder_in(const fs::path& folder, const std::string& original_digest) {
  return folder / original_digest.substr(original_digest.find(':') + 1);
}

// What looks damaged or missing may only have been replaced meanwhile, and is then read again.
std::optional<Record> find(const cache::Key& key, const Settings& settings) {
  const auto version = [](const std::optional<fs::path>& file) {
    return file ? os::stamp_of(*file) : std::nullopt;
  };
  for (;;) {
    const auto own = file_for(key, settings);
    const auto before = version(own);
    const auto is_current = [&] { return version(file_for(key, settings)) == before; };
    try {
      if (const auto file = own ? own : file_in_cache(key, settings))
        return checked(*file, digest_of(key.model, settings), settings);
      if (is_current()) break;
    } catch (const std::runtime_error&) {
      if (is_current()) throw;
    }
  }
  if (is_form(key) || !settings.tuned_dir) return std::nullopt;
  Settings without = settings;
  without.tuned_dir.reset();
  return find(key, without);
}

fs::path store(const Record& record, const cache::Key& key, const Settings& settings) {
  const auto root = folder_for(key, settings);
  if (!root) {
    throw Error(ErrorCode::output, "there is no folder for what tune has found", {},
                {"set one with tuned_dir"});
  }
  const auto cannot_write = [&](const std::string& cause) {
    return Error(ErrorCode::output, strf("cannot write {}", utf8(*root)), {cause},
                 {"set another folder with tuned_dir"});
  };
  const fs::path folder = folder_in(*root, key.model.digest());
  try {
    fs::path file = folder / name_for(key, settings);
    if (!key.model.is_unchanged()) throw model::ModelChanged(key.model.label());
    if (settings.tuned_dir) {
      fs::create_directories(folder);
      replace(file, record, {{"made_for", key.made_for}});
      return file;
    }
    if (const auto reason = cache::distrust_of(*root, *root)) throw cannot_write(*reason);
    replace(file, record, {{"made_for", key.made_for}, {"model", key.model.info().path}});
    const auto cache = cache::store_for(settings);
    if (const auto entry = cache ? cache->find(key).entry : std::nullopt)
      cache->discard(entry->path);
    return file;
  } catch (const std::system_error& error) {
    throw cannot_write(error.code().message());
  }
}

CacheEntries list(const Settings& settings) {
  const fs::path root = root_for(settings).value_or("");
  CacheEntries all{root, 0, records_in(root, settings)};
  if (const auto cache = settings.tuned_dir ? std::nullopt : cache::store_for(settings))
    append(all.entries, cache->list(/*records=*/true).entries);
  return all;
}

CacheEntries clear(const std::optional<std::string>& digest, const Settings& settings) {
  CacheEntries removed = list(settings);
  std::erase_if(removed.entries, [&](const auto& each) { return digest && each.digest != digest; });
  for (const CacheEntry& entry : removed.entries) {
    const auto weights = is_file(entry.path) ? weights_of(entry.path) : std::vector<fs::path>();
    std::error_code error;
    fs::remove_all(entry.path, error);
    if (error)
      throw Error(ErrorCode::output, strf("cannot remove {}", utf8(entry.path)), {error.message()});
    remove_each(weights);
    fs::remove(entry.path.parent_path(), error);  // only if that leaves it empty
  }
  return removed;
}

}  // namespace whereon::tuned
