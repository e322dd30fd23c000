#include <elf.h>

#include <algorithm>
#include <system_error>

#include "core/text.hpp"
#include "os/file.hpp"
#include "os/library.hpp"
#include "os/system.hpp"

namespace whereon::os {
namespace {

constexpr std::uint64_t kMostDynamicEntries = 4096;
constexpr std::uint64_t kLongestString = 8192;

void require_range(const File& file, std::uint64_t offset, std::uint64_t length) {
  const std::uint64_t size = file.stamp().size;
  if (offset > size || length > size - offset) {
    throw LibraryError(strf("it is cut off after {}", count_of(size, "byte")));
  }
}

template <class T>
std::vector<T> read_array(const File& file, std::uint64_t offset, std::uint64_t count) {
  require_range(file, offset, count * sizeof(T));
  std::vector<T> items(count);
  file.read(offset, std::as_writable_bytes(std::span(items)));
  return items;
}

std::string read_string(const File& file, std::uint64_t offset) {
  require_range(file, offset, 1);
  const auto bytes =
      read_array<char>(file, offset, std::min(kLongestString, file.stamp().size - offset));
  return {bytes.begin(), std::ranges::find(bytes, '\0')};
}

std::string_view machine_name(const Elf64_Ehdr& header) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return "a 32-bit processor";
  if (header.e_machine == EM_X86_64) return "x86_64";
  return header.e_machine == EM_AARCH64 ? "aarch64" : "another processor";
}

Elf64_Ehdr read_file_header(const File& file) {
  if (file.stamp().size == 0) throw LibraryError("it is empty");
  const std::string start = read_string(file, 0);
  if (start.starts_with("MZ")) throw LibraryError("it is a Windows library");
  if (start.starts_with("\xcf\xfa\xed\xfe")) throw LibraryError("it is a macOS library");
  if (!start.starts_with(ELFMAG)) throw LibraryError("it is not a shared library");
  const auto header = read_array<Elf64_Ehdr>(file, 0, 1).front();
  if (machine_name(header) != arch()) {
    throw LibraryError(
        strf("it is built for {}, and this machine is {}", machine_name(header), arch()));
  }
  if (header.e_type != ET_DYN) throw LibraryError("it is not a shared library");
  return header;
}

LibraryHeader read_header(const File& file, const fs::path& origin) {
  const Elf64_Ehdr header = read_file_header(file);
  const auto segments = read_array<Elf64_Phdr>(file, header.e_phoff, header.e_phnum);
  std::vector<Elf64_Dyn> dynamic;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_LOAD) require_range(file, segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_DYNAMIC) {
      const auto count = std::min(kMostDynamicEntries, segment.p_filesz / sizeof(Elf64_Dyn));
      dynamic = read_array<Elf64_Dyn>(file, segment.p_offset, count);
    }
  }
  dynamic.erase(std::ranges::find(dynamic, DT_NULL, &Elf64_Dyn::d_tag), dynamic.end());

  const auto table = std::ranges::find(dynamic, DT_STRTAB, &Elf64_Dyn::d_tag);
  const auto holder = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
    return table != dynamic.end() && segment.p_type == PT_LOAD &&
           table->d_un.d_ptr - segment.p_vaddr < segment.p_filesz;
  });
  if (holder == segments.end()) throw LibraryError("it is damaged: it has no table of names");
  const std::uint64_t strings = holder->p_offset + (table->d_un.d_ptr - holder->p_vaddr);

  LibraryHeader result;
  for (const auto& entry : dynamic) {
    if (entry.d_tag == DT_NEEDED) {
      result.needed.push_back(read_string(file, strings + entry.d_un.d_val));
    } else if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) {
      const std::string list = read_string(file, strings + entry.d_un.d_val);
      for (const auto folder : split(list, ':')) {
        const fs::path path =
            replace_all(replace_all(folder, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin.native());
        if (path.is_absolute()) result.search_folders.push_back(path);
      }
    }
  }
  return result;
}

}  // namespace

LibraryHeader read_library_header(const fs::path& path) {
  try {
    return read_header(File(path), fs::absolute(path).parent_path());
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) {
      throw LibraryError("it does not exist");
    }
    throw LibraryError(strf("it cannot be read: {}", error.code().message()));
  }
}

}  // namespace whereon::os
