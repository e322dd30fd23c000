#pragma once

#include <memory>

#include "os/folder.hpp"

namespace whereon::cache {

/// A private folder that is removed with this object. One that a killed process left behind is
/// removed by the next `sweep`.
class Scratch {
 public:
  /// Makes `parent` too. Throws `std::system_error`.
  explicit Scratch(const fs::path& parent);
  /// In the system's temporary folder. Throws an `output` error.
  static Scratch temporary();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const fs::path& path() const { return path_; }

  /// Removes the scratch folders in `parent` that no process is using.
  static void sweep(const fs::path& parent);

 private:
  fs::path path_;
  std::unique_ptr<os::FolderLock> lock_;
};

}  // namespace whereon::cache
