#pragma once

#include <whereon/bench.hpp>

#include "core/files.hpp"

namespace whereon::tools {

/// Checks where a piece of work is to write, before the work. An output that is one of the inputs,
/// under whatever name, is a `config` error, and one that cannot be written is an `output` error.
class Destinations {
 public:
  /// Spares the model with its external data and its other forms, and the files that the settings
  /// name. The flags are for work that makes such a file anew, and reads none.
  Destinations(const fs::path& model, const Settings& given, bool reads_saved_outputs = true,
               bool reads_siblings = true);

  /// A file, or a recording with the models that it names.
  void spare(const fs::path& input);
  void spare(const Workload& workload);
  void spare(const Candidate& candidate);

  /// No two outputs may be the same file either.
  void check_file(const fs::path& output);
  /// For a config file that keeps what it has, which may be the one that the settings are from.
  void check_config(const fs::path& output);
  /// For a folder that is replaced as a whole, and whose parents are made.
  void check_folder(const fs::path& output) const;

 private:
  void spare_model(const fs::path& model, bool with_siblings);
  void spare_settings(const fs::path& model, const Settings& given, bool with_saved_outputs,
                      bool with_siblings);

  std::vector<fs::path> inputs_;
  std::vector<fs::path> configs_;
  std::vector<fs::path> outputs_;
};

}  // namespace whereon::tools
