// The offsets and numbers are those of Apple's <mach-o/loader.h> and <mach-o/fat.h>.
#include "core/text.hpp"
#include "os/binaries/formats.hpp"

namespace whereon::os::binaries {
namespace {

constexpr std::uint32_t kThinFile = 0xfeedfacf;
constexpr std::uint32_t kDylib = 6;
constexpr std::uint32_t kBundle = 8;
constexpr std::uint32_t kLoadCommand = 0xc;
constexpr std::uint32_t kSegmentCommand = 0x19;
constexpr std::uint32_t kRpathCommand = 0x8000001c;
constexpr std::uint32_t kReexportCommand = 0x8000001f;

std::string_view mach_machine(std::uint32_t type) {
  return type == 0x1000007 ? "x86_64" : type == 0x100000c ? "aarch64" : "another processor";
}

std::uint32_t big_endian_at(Source& file, std::uint64_t offset) {
  std::uint32_t number = 0;
  for (const unsigned char byte : file.view(offset, 4)) number = (number << 8) | byte;
  return number;
}

// A universal file has a whole library for each processor.
std::uint64_t slice_for(Source& file, std::string_view arch) {
  if (file.at<std::uint32_t>(0) == kThinFile) return 0;
  std::uint64_t start = 0;
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(big_endian_at(file, 4), kMostEntries);
       ++i) {
    start = big_endian_at(file, 16 + (20 * i));
    if (mach_machine(big_endian_at(file, 8 + (20 * i))) == arch) break;
  }
  return start;
}

}  // namespace

LibraryHeader read_mach_o(Source& file, const Loader& loader) {
  const std::uint64_t start = slice_for(file, loader.arch);
  if (file.at<std::uint32_t>(start) != kThinFile) throw Malformed(kNoLibrary);
  loader.expect(mach_machine(file.at<std::uint32_t>(start + 4)));
  if (const auto type = file.at<std::uint32_t>(start + 12); type != kDylib && type != kBundle)
    throw Malformed(kNoLibrary);

  LibraryHeader header;
  const auto count = std::min<std::uint64_t>(file.at<std::uint32_t>(start + 16), kMostEntries);
  for (std::uint64_t i = 0, at = start + 32; i < count; ++i, at += file.at<std::uint32_t>(at + 4)) {
    const auto command = file.at<std::uint32_t>(at);
    if (command == kSegmentCommand)
      file.require(start + file.at<std::uint64_t>(at + 40), file.at<std::uint64_t>(at + 48));
    if (command != kLoadCommand && command != kReexportCommand && command != kRpathCommand)
      continue;
    const std::string name = replace_all(string_at(file, at + file.at<std::uint32_t>(at + 8)),
                                         "@loader_path", utf8(loader.origin));
    if (command == kRpathCommand) {
      if (to_path(name).is_absolute()) header.search_folders.push_back(to_path(name));
    } else if (!name.starts_with("/usr/lib/") &&
               !name.starts_with("/System/")) {  // no files since macOS 11
      header.needed.push_back(replace_all(name, "@rpath/", ""));
    }
  }
  return header;
}

}  // namespace whereon::os::binaries
