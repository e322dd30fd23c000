// The offsets and numbers are those of Microsoft's PE format, for 64 bits.
#include "core/text.hpp"
#include "os/binaries/formats.hpp"

namespace whereon::os::binaries {
namespace {

constexpr std::uint32_t kPeSignature = 0x4550;
constexpr std::uint16_t kIsDll = 0x2000;

struct Section {
  std::uint32_t address;
  std::uint32_t size;
  std::uint32_t offset;
};

std::string_view pe_machine(std::uint16_t machine) {
  if (machine == 0x14c) return "a 32-bit processor";
  return machine == 0x8664 ? "x86_64" : machine == 0xaa64 ? "aarch64" : "another processor";
}

std::uint64_t offset_of(std::uint32_t address, const std::vector<Section>& sections) {
  for (const Section& section : sections) {
    if (address >= section.address && address - section.address < section.size)
      return std::uint64_t{section.offset} + (address - section.address);
  }
  throw Malformed("it is damaged: its imports are outside the file");
}

}  // namespace

LibraryHeader read_pe(Source& file, const Loader& loader) {
  const std::uint64_t start = file.at<std::uint32_t>(60);
  if (file.at<std::uint32_t>(start) != kPeSignature) throw Malformed(kNoLibrary);
  loader.expect(pe_machine(file.at<std::uint16_t>(start + 4)));
  if ((file.at<std::uint16_t>(start + 22) & kIsDll) == 0) throw Malformed(kNoLibrary);

  const std::uint64_t optional_header = start + 24;
  std::uint64_t at = optional_header + file.at<std::uint16_t>(start + 20);
  std::vector<Section> sections(
      std::min<std::uint64_t>(file.at<std::uint16_t>(start + 6), kMostEntries));
  for (Section& section : sections) {
    section = file.at<Section>(at + 12);
    file.require(section.offset, section.size);
    at += 40;
  }

  LibraryHeader header{.needed = {}, .search_folders = {loader.origin}};
  const auto imports = file.at<std::uint32_t>(optional_header + 120);
  for (std::uint64_t i = 0; imports != 0 && i < kMostEntries; ++i) {
    const auto address = file.at<std::uint32_t>(offset_of(imports, sections) + (20 * i) + 12);
    if (address == 0) break;
    std::string name = string_at(file, offset_of(address, sections));
    if (!is_utf8(name)) throw Malformed("it is damaged: an import has no name");
    // These stand for parts of the system, and are no files.
    if (!lower(name).starts_with("api-ms-") && !lower(name).starts_with("ext-ms-"))
      header.needed.push_back(std::move(name));
  }
  return header;
}

}  // namespace whereon::os::binaries
