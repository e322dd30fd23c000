#include "model/mapped_weights.hpp"

#include "core/text.hpp"
#include "os/folder.hpp"

namespace whereon::model {
namespace {

// Small enough to be atomic, so that a run takes no lock.
std::uint64_t summary_of(const os::FileStamp& stamp) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&stamp), sizeof stamp});
}

// Empty if the file has been cut short.
std::string hash_of(const os::File& file) try {
  Hasher hasher;
  hash_file(file, hasher);
  return hasher.hex();
} catch (const std::system_error&) {
  return {};
}

}  // namespace

bool MappedWeights::can_watch(const ModelFile& model) {
  const auto files = model.external_files();
  return model.info().size_bytes >= kLargestProtobuf ||
         (files.size() <= kMostFilesHeld && std::ranges::all_of(files, os::stamps_every_write));
}

MappedWeights::MappedWeights(const ModelFile& model) {
  for (const fs::path& path : model.external_files()) {
    try {
      Watched& each = files_.emplace_back(path);
      const bool is_distinct = os::time_until_distinct(each.file.stamp()).count() == 0;
      os::stamp_next_write(path);
      each.hash = hash_of(each.file);
      if (is_distinct) each.intact = summary_of(each.file.stamp());
    } catch (const std::system_error& error) {
      throw Error(ErrorCode::model, strf("cannot open the weights in {}", utf8(path)),
                  {error.code().message()},
                  {"save the weights in one file, or raise the limit on open files (ulimit -n)"});
    }
  }
}

void MappedWeights::check() const {
  for (const Watched& each : files_) {
    const os::FileStamp stamp = each.file.stamp_now();
    const std::uint64_t summary = summary_of(stamp);
    if (summary == each.intact) continue;
    // A rename, a new link and a copy of the same bytes all change the stamp.
    const bool is_distinct = os::time_until_distinct(stamp).count() == 0;
    const bool is_intact = summary != each.changed && hash_of(each.file) == each.hash;
    if (is_distinct) (is_intact ? each.intact : each.changed) = summary;
    if (!is_intact) throw ModelChanged(utf8(each.path));
  }
}

}  // namespace whereon::model
