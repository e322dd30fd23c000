#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>
#include <whereon/cache.hpp>
#include <whereon/host.hpp>
#include <whereon/report.hpp>
#include <whereon/settings.hpp>
#include "cache/digests.hpp"
#include "cache/scratch.hpp"

// The cache on disk; docs/reference.md has its layout. An entry is made in a scratch folder and
// renamed into place, and never changed after that, so readers need no lock.
namespace whereon::cache {

/// The kinds of `tune`'s records, which a cache has only from an earlier whereon. They are the
/// user's data, so the cache neither counts nor clears them.
inline constexpr std::string_view kSettingsKind = "profile";
inline constexpr std::string_view kFormKind = "tuned";

/// All that an entry depends on.
struct Key {
  /// What it holds, in letters only.
  std::string_view kind;
  const model::ModelFile& model;
  Entries made_for;
  /// The model's `sample_of`, where its bytes may be gone by the time the entry is stored.
  std::string sample{};
};

/// "KIND-HASH", which is known without reading the whole model. Throws `std::system_error`.
std::string slot_of(const Key& key);
std::string cpu_text(const Host& host);
/// The runtime's build and the machine's processors and drivers, as parts of a key.
Entries circumstances(const std::string& backend, const RuntimeReport& runtime, const Host& host);

/// Why what a `folder` within `root` holds must not be loaded.
std::optional<std::string> distrust_of(const fs::path& root, const fs::path& folder);
/// All but whether it is damaged.
CacheEntry describe(const fs::path& path, const fs::path& manifest_file);

/// The files below a folder, with their versions.
using Contents = std::map<fs::path, os::FileStamp>;
Contents contents_of(const fs::path& folder);

struct Entry {
  fs::path path;
  /// As they were when they were checked.
  Contents contents;

  fs::path files() const { return path / "files"; }
  bool is_unchanged() const { return contents_of(files()) == contents && is_folder(path); }
};

struct Found {
  std::optional<Entry> entry{};
  /// Why the entry that was there has been discarded.
  std::optional<std::string> damage{};
};

class Store {
 public:
  /// Touches nothing. Without `cache_dir` it is the user's own; throws a `config` error if there is
  /// no such place.
  explicit Store(const Settings& settings);

  const fs::path& root() const { return root_; }
  /// Whether anything was ever stored.
  bool exists() const { return is_folder(folder_); }
  /// Why what it holds must not be loaded.
  std::optional<std::string> distrust() const { return distrust_of(root_, folder_); }
  /// Remembered for as long as its files stay as they are.
  std::string digest_of(const model::ModelFile& model) const;

  /// Reads the whole model only if an entry may be its own, and then only once.
  Found find(const Key& key) const;

  /// Reads the entry in full, and discards it if it is damaged. Returns the damage.
  std::optional<std::string> examine(const Entry& entry) const;

  /// In the cache; throws an `output` error if that cannot be written.
  std::unique_ptr<Scratch> scratch() const;
  /// Moves `files`, a folder within a `scratch`, in as the entry for `key`. An entry that is there
  /// already stays, unless `replace` is set. Throws an `output` error.
  Entry add(const Key& key, const fs::path& files, bool replace) const;
  /// False if it could not be removed.
  bool discard(const fs::path& entry) const;

  CacheEntries list(bool records = false) const;
  /// Removes every entry, or those of the models with these digests, and returns them.
  CacheEntries clear(const std::optional<std::vector<std::string>>& digests) const;
  /// Removes what killed processes left.
  void sweep() const { Scratch::sweep(folder_); }

 private:
  Digests digests() const { return Digests(folder_ / "digests", rehashes_); }
  std::string digest_of(const fs::path& folder, const Contents& contents, bool is_new) const;
  std::optional<std::string> damage_of(const Entry& entry) const;
  std::vector<CacheEntry> entries(bool records = false) const;
  void trim(const fs::path& spared) const;
  Error cannot_write(const std::string& cause) const;

  fs::path root_;
  fs::path folder_;
  std::uint64_t limit_;
  bool rehashes_;
};

/// Empty where the cache is off, or has no place.
std::optional<Store> store_for(const Settings& settings);

/// What the cache did for one load.
struct Use {
  explicit Use(const Settings& settings);

  void note_damage(const std::string& damage);
  void note_not_stored(const Error& error);

  /// Empty too where the cache cannot be trusted.
  std::optional<Store> store;
  CacheReport report{};
  std::vector<Diagnostic> diagnostics{};
};

}  // namespace whereon::cache
