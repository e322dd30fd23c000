#pragma once

#include <functional>

#include "core/files.hpp"
#include "os/handle.hpp"

namespace whereon::os {

/// Replaces `path` with what `produce` writes, whole or not at all. Throws an `output` error.
void write_file(const fs::path& path, const std::function<void(const Write&)>& produce);
void write_file(const fs::path& path, std::string_view bytes);

/// A file that nobody sees until it is committed. Where the system can, it also vanishes with a
/// process that is killed. Failures throw `std::system_error`.
class NewFile {
 public:
  /// `temporary` is a free name in the folder of `target`.
  NewFile(fs::path target, fs::path temporary);
  ~NewFile();

  void write(std::string_view bytes) const;
  /// Puts it in the target's place. It is on the disk first if it replaces a file.
  void commit();

 private:
  fs::path target_;
  fs::path temporary_;
  Handle handle_;
  bool has_name_ = false;
};

}  // namespace whereon::os
