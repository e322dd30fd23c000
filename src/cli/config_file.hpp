#pragma once

#include <whereon/settings.hpp>

#include "core/files.hpp"

namespace whereon::cli {

/// A config file to export settings to. If it is there already, it keeps whatever else it has.
class ConfigFile {
 public:
  /// Throws a `config` error for a file that is something else.
  explicit ConfigFile(fs::path file);

  /// The folder for tuned forms: the one that the file names, or one beside it.
  fs::path tuned_dir() const { return folder_for(&Settings::tuned_dir, ".tuned"); }
  /// The same for a cache that goes with them.
  fs::path cache_dir() const { return folder_for(&Settings::cache_dir, ".cache"); }
  /// Adds those of the settings that the file does not give the model yet. Returns its new text.
  std::string write(Settings settings, const fs::path& model, bool with_cache = false) const;
  /// Whoever may read the file may then read the two folders beside it.
  void open_folders_to_its_readers() const;

 private:
  fs::path folder_for(std::optional<fs::path> Settings::* key, const char* extension) const;

  fs::path file_;
  std::string text_;
  /// As the file spells them.
  Settings own_;
};

/// As a config file has them. Paths are made whole, since a file's start at its own folder.
std::string config_text(Settings settings, bool as_json);

}  // namespace whereon::cli
