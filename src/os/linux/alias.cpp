#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>

#include "core/text.hpp"
#include "os/library.hpp"

namespace whereon::os {
namespace {

// A whole shared library without code: it has a name, and depends on another library.
struct AliasImage {
  ElfW(Ehdr) header;
  std::array<ElfW(Phdr), 3> segments;
  std::array<ElfW(Dyn), 7> dynamic;
  ElfW(Sym) no_symbol;
  std::array<ElfW(Word), 4> hash;
  std::array<char, 512> names;
};

AliasImage alias_image(const std::string& alias, const std::string& name) {
  Dl_info own{};
  ::dladdr(reinterpret_cast<const void*>(&alias_image), &own);
  AliasImage image{};
  image.header = *static_cast<const ElfW(Ehdr)*>(own.dli_fbase);  // for this machine
  image.header.e_type = ET_DYN;
  image.header.e_entry = image.header.e_shoff = 0;
  image.header.e_shnum = image.header.e_shstrndx = 0;
  image.header.e_phoff = offsetof(AliasImage, segments);
  image.header.e_phnum = 3;
  constexpr std::size_t kAt = offsetof(AliasImage, dynamic);
  const auto page = static_cast<std::size_t>(::getpagesize());
  image.segments = {
      {{PT_LOAD, PF_R | PF_W, 0, 0, 0, sizeof image, sizeof image, page},
       {PT_DYNAMIC, PF_R | PF_W, kAt, kAt, kAt, sizeof image.dynamic, sizeof image.dynamic, 8},
       {PT_GNU_STACK, PF_R | PF_W, 0, 0, 0, 0, 0, 16}}};
  image.dynamic = {{{DT_SONAME, {1}},
                    {DT_NEEDED, {alias.size() + 2}},
                    {DT_STRTAB, {offsetof(AliasImage, names)}},
                    {DT_STRSZ, {sizeof image.names}},
                    {DT_SYMTAB, {offsetof(AliasImage, no_symbol)}},
                    {DT_HASH, {offsetof(AliasImage, hash)}},
                    {DT_NULL, {0}}}};
  image.hash = {1, 1, 0, 0};
  ('\0' + alias + '\0' + name).copy(image.names.data(), image.names.size() - 1);
  return image;
}

}  // namespace

void add_library_alias(const std::string& alias, const std::string& name) {
  if (Library::if_loaded(alias)) return;
  const AliasImage image = alias_image(alias, name);
  // It stays open, since the loader would take another library under the same path for this one.
  const int file = ::memfd_create(alias.c_str(), MFD_CLOEXEC);
  if (file < 0 || ::write(file, &image, sizeof image) != sizeof image ||
      ::dlopen(strf("/proc/self/fd/{}", file).c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr)
    throw LibraryError(strf("it cannot be made known as {}", alias));
}

}  // namespace whereon::os
