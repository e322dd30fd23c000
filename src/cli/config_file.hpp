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
  fs::path tuned_dir() const;
  /// Adds those of the settings that the file does not give the model yet. Returns its new text.
  std::string write(Settings settings, const fs::path& model) const;

 private:
  fs::path file_;
  std::string text_;
  /// As the file spells them.
  Settings own_;
};

/// As a config file has them. Paths are made whole, since a file's start at its own folder.
std::string config_text(Settings settings, bool as_json);

}  // namespace whereon::cli
