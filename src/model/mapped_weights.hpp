#pragma once

#include <atomic>
#include <list>

#include "model/model_file.hpp"

namespace whereon::model {

/// Notices a write to the external weights of a model that a runtime has mapped into memory, where
/// it would change the numbers at once. A file that is replaced or deleted does no harm.
class MappedWeights {
 public:
  /// False for a model that is better copied into memory: its files are too many to keep open, or
  /// their file system does not note every write.
  static bool can_watch(const ModelFile& model);

  /// Reads the weights. Throws a `model` error.
  explicit MappedWeights(const ModelFile& model);

  /// Throws `ModelChanged`, which names the file. Usually it only asks for each file's times.
  void check() const;

 private:
  struct Watched {
    explicit Watched(const fs::path& its_path) : path(its_path), file(its_path) {}

    fs::path path;
    os::File file;
    std::string hash;
    /// Of the last stamps under which the file had that hash, and another.
    mutable std::atomic<std::uint64_t> intact{0};
    mutable std::atomic<std::uint64_t> changed{0};
  };

  std::list<Watched> files_;
};

}  // namespace whereon::model
