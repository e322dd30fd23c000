#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/model_file.hpp"

namespace whereon::cache {

/// A hash of the files' sizes and of a few blocks of each. It takes microseconds, and tells most
/// files apart but not all. Throws `std::system_error`.
std::string sample_of(const std::vector<fs::path>& files);
std::string sample_of(const model::ModelFile& model);

/// Remembers the digests of files for as long as the files stay as they are, since reading a model
/// again would take much of the time that its entry saves.
class Digests {
 public:
  /// With `rehashes` it trusts nothing that it remembers.
  Digests(fs::path folder, bool rehashes) : folder_(std::move(folder)), rehashes_(rehashes) {}

  /// What `compute` gives, or gave for these very files. `with_patience` waits the few milliseconds
  /// until files that were just written can be remembered. Throws `std::system_error`.
  std::string of(const std::vector<fs::path>& files, const std::function<std::string()>& compute,
                 bool with_patience = false) const;

  /// Forgets the oldest, where there are very many.
  void trim() const;

 private:
  fs::path folder_;
  bool rehashes_;
};

}  // namespace whereon::cache
