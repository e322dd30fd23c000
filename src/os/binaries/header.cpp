#include <system_error>

#include "core/text.hpp"
#include "os/binaries/formats.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace whereon::os {
namespace binaries {

void Loader::expect(std::string_view built_for) const {
  if (built_for != arch)
    throw Malformed(strf("it is built for {}, and this machine is {}", built_for, arch));
}

std::string string_at(Source& file, std::uint64_t offset) {
  constexpr std::uint64_t kLongestString = 8192;
  file.require(offset, 1);
  const std::string_view bytes = file.view_up_to(offset, kLongestString);
  return std::string(bytes.substr(0, bytes.find('\0')));
}

LibraryHeader read_any(Source& file, const Loader& loader) {
  if (file.size() == 0) throw Malformed("it is empty");
  const std::string start(file.view_up_to(0, 4));
  const auto as = [&](std::string_view system, auto read) {
    if (lower(system) != loader.os) throw Malformed(strf("it is a {} library", system));
    return read(file, loader);
  };
  if (start == "\177ELF") return as("Linux", read_elf);
  if (start.starts_with("MZ")) return as("Windows", read_pe);
  if (start == "\xcf\xfa\xed\xfe" || start == "\xca\xfe\xba\xbe") return as("macOS", read_mach_o);
  throw Malformed(kNoLibrary);
}

}  // namespace binaries

LibraryHeader read_library_header(const fs::path& path) {
  try {
    const File file(path);
    Source source = file.source();
    return binaries::read_any(source, {name(), arch(), fs::absolute(path).parent_path()});
  } catch (const Malformed& problem) {
    throw LibraryError(problem.what());
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory)
      throw LibraryError("it does not exist");
    throw LibraryError(strf("it cannot be read: {}", error.code().message()));
  }
}

}  // namespace whereon::os
