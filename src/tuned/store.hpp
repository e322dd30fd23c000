#pragma once

#include "cache/store.hpp"
#include "tuned/record.hpp"

// Where records are kept. Each model has a folder, named by its digest, with a JSON file for each
// record. A form's weights lie in a folder that is never changed, so replacing the JSON file
// replaces the whole record, and readers need no lock.
namespace whereon::tuned {

/// What a record says of where it was measured.
std::string runtime_text(const Report& report);
std::string cpus_text(const Settings& settings, const Host& host);

/// Settings that keep the numbers suit one runtime, machine and number of workers. `half` is the
/// fp16 file that came with the model.
cache::Key key_of_settings(const model::ModelFile& original, const std::optional<fs::path>& half,
                           const Settings& settings, const std::string& backend,
                           const RuntimeReport& runtime, const Host& host);
/// A form suits any runtime, since the command's own and the application's need not be the same.
cache::Key key_of_form(const model::ModelFile& original, const Host& host);

/// `tuned_dir`; or else one within `cache_dir`, so that it moves with that; or else the user's own.
/// Empty without a home, and under `cache=off`, which leaves only the forms in `tuned_dir`.
std::optional<fs::path> folder_for(const cache::Key& key, const Settings& settings);
/// The original's own part of such a folder.
fs::path folder_in(const fs::path& folder, const std::string& original_digest);

/// Throws if the record is damaged, or of another original.
std::optional<Record> find(const cache::Key& key, const Settings& settings);
/// Copies the weights too, and returns the record's file. Throws an `output` error, or
/// `ModelChanged`.
fs::path store(const Record& record, const cache::Key& key, const Settings& settings);

CacheEntries list(const Settings& settings);
/// Removes every record, or those of one model, and returns them.
CacheEntries clear(const std::optional<std::string>& digest, const Settings& settings);

}  // namespace whereon::tuned
