#pragma once

#include <whereon/host.hpp>

#include "cache/store.hpp"

// What `tune --accept` leaves for `precision=tuned`. docs/reference.md describes the files.
namespace whereon::tuned {

struct Form {
  TunedReport measured{};
  /// How and where it was run. Its file is the one that the form was read from.
  Profile profile{};
  /// Empty for the model as named.
  std::optional<model::ModelFile> model{};
  /// That file came with the model.
  bool is_sibling = false;
  /// What its number of threads suits, as `cpus_text` says it.
  std::string cpus{};

  /// Nothing that met the bounds was faster.
  bool changes_nothing() const { return measured.accuracy.empty(); }
};

std::string cpus_text(const Settings& settings, const Host& host);

/// From `settings.tuned_dir`, or else the cache. Throws if it is damaged, or of another original.
std::optional<Form> find(const model::ModelFile& original, const Settings& settings,
                         const Host& host);

/// The original's own folder in a `tuned_dir`.
fs::path folder_in(const fs::path& tuned_dir, const std::string& original_digest);

/// These copy the form's model too, and replace an earlier form only once all is written. They
/// throw `output` errors, and `ModelChanged`. The first returns the form's file.
fs::path store(const Form& form, const model::ModelFile& original, const Settings& settings,
               const Host& host);
void export_to(const fs::path& tuned_dir, const Form& form);

}  // namespace whereon::tuned
