#include "cache/scratch.hpp"

#include <random>
#include <system_error>

#include "core/format.hpp"

namespace whereon::cache {
namespace {

constexpr std::string_view kScratchPrefix = "whereon-scratch-";

}  // namespace

Scratch::Scratch(const fs::path& parent) {
  sweep(parent);
  std::random_device random;
  // Another process may sweep the folder away before it is locked.
  for (int tries = 0; tries < 8 && !lock_; ++tries) {
    path_ = parent / strf("{}{:08x}{:08x}", kScratchPrefix, random(), random());
    os::make_private_folder(path_);
    lock_ = os::FolderLock::try_to_take(path_);
  }
  if (!lock_) throw std::system_error(std::make_error_code(std::errc::no_lock_available));
}

Scratch Scratch::temporary() try {
  return Scratch(fs::temp_directory_path());
} catch (const std::system_error& error) {
  throw Error(ErrorCode::output, "cannot make a temporary folder", {error.code().message()},
              {"set TMPDIR to a folder with room for three copies of the model"});
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Scratch::sweep(const fs::path& parent) {
  for (const auto& folder : list_folder(parent, kScratchPrefix)) {
    std::error_code ignored;
    if (!os::is_trustworthy(folder)) continue;
    if (const auto unused = os::FolderLock::try_to_take(folder)) fs::remove_all(folder, ignored);
  }
}

}  // namespace whereon::cache
