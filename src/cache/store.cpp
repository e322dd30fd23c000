#include "cache/store.hpp"

#include <chrono>

#include "core/hash.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "os/output.hpp"

namespace whereon::cache {
namespace {

// Each version of the format has a folder of its own, so that whereons of two ages can share a
// root.
constexpr int kStoreFormat = 1;
constexpr int kDefaultLimitMb = 10'000;
constexpr std::size_t kSlotDigits = 24;
constexpr const char* kManifest = "entry.json";

fs::path own_root() {
  if (const auto home = os::cache_home()) return *home / "whereon";
  throw Error(ErrorCode::config, "there is no cache folder: this user has no home folder", {},
              {"set a folder with cache_dir"});
}

std::string name_of(const std::string& slot, const std::string& digest) {
  return slot + "-" + digest.substr(digest.find(':') + 1);
}

// "KIND-SLOT-DIGEST". Whatever else lies in the folder is left alone.
bool names_an_entry(const std::string& name) {
  const Names parts = split(name, '-');
  return parts.size() == 3 && parts[1].size() == kSlotDigits &&
         parts[1].find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Json manifest_of(const fs::path& file) {
  const std::string text = read_system_file(file).value_or("");
  try {
    return parse_json(text, ErrorCode::config);
  } catch (const Error&) {
    return {};
  }
}

std::string text_at(const Json& table, const char* key) {
  return table.is_object() && table.contains(key) && table.at(key).is_string() ? table.at(key) : "";
}

// As a cache is that another user has filled.
bool is_closed(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator trial(folder, error);
  return error == std::errc::permission_denied && is_folder(folder);
}

std::string closed_text(const fs::path& root) {
  return strf("this user may not read all of {0}; to share it, let its owner run chmod -R a+rX {0}",
              utf8(root));
}

std::uint64_t size_of(const Contents& contents) {
  std::uint64_t size = 0;
  for (const auto& [path, stamp] : contents) size += stamp.size;
  return size;
}

}  // namespace

std::string slot_of(const Key& key) {
  const std::string text =
      (key.sample.empty() ? sample_of(key.model) : key.sample) + dump(key.made_for);
  return strf("{}-{}", key.kind, hash_hex(text).substr(0, kSlotDigits));
}

std::optional<std::string> distrust_of(const fs::path& root, const fs::path& folder) {
  if (is_closed(root) || is_closed(folder)) return closed_text(root);
  if (!is_folder(folder) || os::is_trustworthy(folder)) return std::nullopt;
  return strf("{} belongs to another user, or others can write to it", utf8(folder));
}

CacheEntry describe(const fs::path& path, const fs::path& manifest_file) {
  const Json manifest = manifest_of(manifest_file);
  const std::string name = utf8(path.filename());
  std::error_code ignored;
  const auto written = fs::last_write_time(path, ignored);
  // The standard libraries agree on no conversion between the two clocks.
  const auto age =
      ignored ? fs::file_time_type::duration() : fs::file_time_type::clock::now() - written;
  const auto used =
      std::chrono::system_clock::now() - std::chrono::floor<std::chrono::microseconds>(age);
  CacheEntry entry{
      .path = path,
      .kind = name.substr(0, name.find_first_of("-.")),
      .digest = text_at(manifest, "digest"),
      .size_bytes = size_of(contents_of(path)),
      .last_used = std::chrono::floor<std::chrono::seconds>(used).time_since_epoch().count()};
  entry.pinned = entry.kind == kSettingsKind || entry.kind == kFormKind;
  if (const auto model = text_at(manifest, "model"); !model.empty()) entry.model = to_path(model);
  if (manifest.is_object() && manifest.contains("made_for")) {
    for (const auto& [key, value] : manifest.at("made_for").items())
      entry.made_for[key] = value.is_string() ? value.get<std::string>() : "";
  }
  return entry;
}

Contents contents_of(const fs::path& folder) {
  Contents contents;
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error)) {
    const auto stamp = is_file(it->path()) ? os::stamp_of(it->path()) : std::nullopt;
    if (stamp) contents.emplace(it->path().lexically_relative(folder), *stamp);
  }
  return contents;
}

Store::Store(const Settings& settings)
    : root_(settings.cache_dir ? fs::absolute(*settings.cache_dir) : own_root()),
      folder_(root_ / strf("v{}", kStoreFormat)),
      limit_(static_cast<std::uint64_t>(settings.cache_limit_mb.value_or(kDefaultLimitMb)) *
             1'000'000),
      rehashes_(settings.cache_rehash == true) {}

std::string Store::digest_of(const model::ModelFile& model) const {
  if (model.info().path)
    model.know_digest(digests().of(model.files(), [&] { return model.digest(); }));
  return model.digest();
}

std::string Store::digest_of(const fs::path& folder, const Contents& contents, bool is_new) const {
  std::vector<fs::path> files;
  std::string names;
  for (const auto& [path, stamp] : contents) {
    files.push_back(folder / path);
    names += strf("{}:{}\n", utf8(path), stamp.size);
  }
  const auto read_all = [&] {
    Hasher hasher;
    for (const auto& file : files) model::hash_file(file, hasher);
    return hasher.hex();
  };
  return hash_hex(names + digests().of(files, read_all, is_new));
}

std::optional<std::string> Store::damage_of(const Entry& entry) const {
  const Json manifest = manifest_of(entry.path / kManifest);
  const std::string expected = text_at(manifest, "files");
  if (is_closed(entry.path)) return closed_text(root_);
  if (expected.empty()) return strf("its {} cannot be read", kManifest);
  if (manifest.value("schema", Json()) != kStoreFormat) return "it has a different format";
  try {
    if (digest_of(entry.files(), entry.contents, false) == expected) return std::nullopt;
    return "its files changed after they were stored";
  } catch (const std::system_error& error) {
    return error.code().message();
  }
}

Found Store::find(const Key& key) const {
  if (!exists() || distrust()) return {};
  Entry entry;
  try {
    const std::string slot = slot_of(key);
    if (list_folder(folder_, slot).empty()) return {};
    entry.path = folder_ / name_of(slot, digest_of(key.model));
  } catch (const std::system_error&) {
    return {};  // the model has gone, which its load will tell
  }
  if (!is_folder(entry.path)) return {};
  entry.contents = contents_of(entry.files());
  if (auto damage = damage_of(entry)) {
    if (!entry.is_unchanged()) return {};  // another process replaced it
    discard(entry.path);
    return {.damage = std::move(damage)};
  }
  std::error_code ignored;
  fs::last_write_time(entry.path, fs::file_time_type::clock::now(), ignored);
  return {.entry = std::move(entry)};
}

std::optional<std::string> Store::examine(const Entry& entry) const {
  Store thorough = *this;
  thorough.rehashes_ = true;
  auto damage = thorough.damage_of(entry);
  if (damage) discard(entry.path);
  return damage;
}

Error Store::cannot_write(const std::string& cause) const {
  return {ErrorCode::output,
          strf("cannot write to the cache {}", utf8(root_)),
          {cause},
          {"set another folder with cache_dir"}};
}

std::unique_ptr<Scratch> Store::scratch() const {
  if (const auto reason = distrust()) throw cannot_write(*reason);
  try {
    return std::make_unique<Scratch>(folder_);
  } catch (const std::system_error& error) {
    throw cannot_write(error.code().message());
  }
}

Entry Store::add(const Key& key, const fs::path& files, bool replace) const {
  const Contents contents = contents_of(files);
  if (size_of(contents) > limit_) {
    throw Error(ErrorCode::output,
                strf("an entry of {} exceeds the cache's limit of {}",
                     human_size(size_of(contents)), human_size(limit_)),
                {}, {"raise cache_limit_mb"});
  }
  const auto staging = scratch();
  const Entry staged{staging->path() / "entry", contents};
  Entry entry;
  try {
    const std::string digest = digest_of(key.model);
    entry.path = folder_ / name_of(slot_of(key), digest);
    if (!key.model.is_unchanged()) throw cannot_write("the model has since changed");
    os::make_private_folder(staged.path);
    fs::rename(files, staged.files());
    const auto& model = key.model.info().path;
    const Json manifest = {{"schema", kStoreFormat},
                           {"model", model},
                           {"digest", digest},
                           {"made_for", key.made_for},
                           {"files", digest_of(staged.files(), contents, true)}};
    os::write_file(staged.path / kManifest, dump(manifest));
    // A remembered digest must not cover bytes that a power cut could still lose.
    for (const auto& [path, stamp] : contents) os::flush_to_disk(staged.files() / path);
  } catch (const std::system_error& error) {
    throw cannot_write(error.code().message());
  }
  if (replace) discard(entry.path);
  std::error_code error;
  fs::rename(staged.path, entry.path, error);
  const bool was_second = error == std::errc::directory_not_empty ||
                          error == std::errc::file_exists || (error && is_folder(entry.path));
  if (error && !was_second) throw cannot_write(error.message());
  entry.contents = contents_of(entry.files());
  trim(entry.path);
  return entry;
}

bool Store::discard(const fs::path& entry) const {
  std::error_code error;
  try {  // out of sight in one step, so that no reader sees half of it
    const Scratch bin(folder_);
    fs::rename(entry, bin.path() / "entry", error);
  } catch (const std::system_error&) {
    fs::remove_all(entry, error);  // on a full disk not even a folder can be made
  }
  return !error || error == std::errc::no_such_file_or_directory;
}

std::vector<CacheEntry> Store::entries(bool records) const {
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> by_use;
  for (const auto& path : list_folder(folder_)) {
    if (names_an_entry(utf8(path.filename())))
      by_use.emplace(fs::last_write_time(path, ignored), path);
  }
  std::vector<CacheEntry> found;
  for (const auto& [time, path] : by_use) found.push_back(describe(path, path / kManifest));
  std::erase_if(found, [&](const CacheEntry& entry) { return entry.pinned != records; });
  return found;
}

void Store::trim(const fs::path& spared) const {
  std::uint64_t kept = size_of(contents_of(spared));
  for (const CacheEntry& entry : entries()) {
    if (entry.path == spared) continue;
    kept += entry.size_bytes;
    if (kept > limit_) discard(entry.path);
  }
  digests().trim();
}

CacheEntries Store::list(bool records) const {
  CacheEntries all{root_, limit_, entries(records)};
  for (CacheEntry& listed : all.entries) {
    Entry entry{listed.path, {}};
    entry.contents = contents_of(entry.files());
    listed.damaged = damage_of(entry).has_value();
  }
  return all;
}

CacheEntries Store::clear(const std::optional<std::vector<std::string>>& digests) const {
  CacheEntries removed{root_, limit_, entries()};
  std::erase_if(removed.entries, [&](const CacheEntry& entry) {
    return digests && !contains(*digests, entry.digest);
  });
  for (const CacheEntry& entry : removed.entries) {
    if (!discard(entry.path)) {
      throw Error(ErrorCode::output, strf("cannot remove {}", utf8(entry.path)), {},
                  {"check that you own the cache folder and that its disk is writable"});
    }
  }
  sweep();
  std::error_code ignored;
  if (!digests) fs::remove_all(folder_ / "digests", ignored);
  return removed;
}

}  // namespace whereon::cache
