// The offsets and numbers are those of the System V ABI, for 64 bits.
#include "core/text.hpp"
#include "os/binaries/formats.hpp"

namespace whereon::os::binaries {
namespace {

constexpr int kSharedObject = 3;
constexpr int kLoadSegment = 1;
constexpr int kDynamicSegment = 2;
constexpr int kNeededTag = 1;
constexpr int kStringsTag = 5;
constexpr int kRpathTag = 15;
constexpr int kRunpathTag = 29;

struct Segment {
  std::uint32_t type;
  std::uint64_t offset;
  std::uint64_t address;
  std::uint64_t size;
};

struct DynamicEntry {
  std::uint64_t tag;
  std::uint64_t value;
};

std::string_view elf_machine(Source& file) {
  if (file.at<std::uint8_t>(4) != 2) return "a 32-bit processor";
  const auto machine = file.at<std::uint16_t>(18);
  return machine == 62 ? "x86_64" : machine == 183 ? "aarch64" : "another processor";
}

std::vector<Segment> segments_of(Source& file) {
  std::vector<Segment> segments(file.at<std::uint16_t>(56));
  auto at = file.at<std::uint64_t>(32);
  for (Segment& segment : segments) {
    segment = {file.at<std::uint32_t>(at), file.at<std::uint64_t>(at + 8),
               file.at<std::uint64_t>(at + 16), file.at<std::uint64_t>(at + 32)};
    if (segment.type == kLoadSegment) file.require(segment.offset, segment.size);
    at += 56;
  }
  return segments;
}

std::vector<DynamicEntry> dynamic_entries(Source& file, const std::vector<Segment>& segments) {
  std::vector<DynamicEntry> entries;
  const auto table = std::ranges::find(segments, std::uint32_t{kDynamicSegment}, &Segment::type);
  for (std::uint64_t i = 0; table != segments.end() && i < std::min(kMostEntries, table->size / 16);
       ++i) {
    const auto entry = file.at<DynamicEntry>(table->offset + (16 * i));
    if (entry.tag == 0) break;
    entries.push_back(entry);
  }
  return entries;
}

}  // namespace

LibraryHeader read_elf(Source& file, const Loader& loader) {
  file.require(0, 64);
  loader.expect(elf_machine(file));
  if (file.at<std::uint16_t>(16) != kSharedObject) throw Malformed(kNoLibrary);
  const auto segments = segments_of(file);
  const auto entries = dynamic_entries(file, segments);

  const auto table = std::ranges::find(entries, std::uint64_t{kStringsTag}, &DynamicEntry::tag);
  const auto holder = std::ranges::find_if(segments, [&](const Segment& segment) {
    return table != entries.end() && segment.type == kLoadSegment &&
           table->value - segment.address < segment.size;
  });
  if (holder == segments.end()) throw Malformed("it is damaged: it has no string table");
  const std::uint64_t strings = holder->offset + (table->value - holder->address);

  LibraryHeader header;
  for (const auto& [tag, value] : entries) {
    if (tag == kNeededTag) header.needed.push_back(string_at(file, strings + value));
    if (tag != kRpathTag && tag != kRunpathTag) continue;
    const std::string list = replace_all(string_at(file, strings + value), "${ORIGIN}", "$ORIGIN");
    for (const auto folder : split(list, ':')) {
      const fs::path path = to_path(replace_all(folder, "$ORIGIN", utf8(loader.origin)));
      if (path.is_absolute() && header.search_folders.size() < kMostEntries)
        header.search_folders.push_back(path);
    }
  }
  return header;
}

}  // namespace whereon::os::binaries
