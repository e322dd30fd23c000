#include "os/library.hpp"

#include "core/text.hpp"
#include "os/system.hpp"

namespace whereon::os {

std::optional<Library> Library::from_system(const std::string& file_name) {
  if (auto loaded = if_loaded(file_name)) return loaded;
  for (const auto& folder : system_library_folders()) {
    try {
      if (is_present(folder / to_path(file_name))) return open(folder / to_path(file_name));
    } catch (const LibraryError&) {  // NOLINT(bugprone-empty-catch): often the 32-bit twin
    }
  }
  return std::nullopt;
}

std::string library_file(std::string_view stem) {
  return strf("{}{}{}", layout().library_prefix, stem, layout().library_suffix);
}

bool is_library_named(const fs::path& file, std::string_view stem) {
  const std::string name = utf8(file.filename());
  Names pieces = split(name, '.');
  std::erase_if(pieces, [](auto piece) { return parse_integer(piece).has_value(); });
  return lower(join(pieces, ".")) == lower(library_file(stem));
}

std::vector<fs::path> libraries_named(const fs::path& folder, std::string_view stem) {
  auto files = list_folder(folder, strf("{}{}.", layout().library_prefix, stem));
  std::erase_if(files, [&](const fs::path& file) { return !is_library_named(file, stem); });
  return files;
}

std::vector<fs::path> folders_in(std::string_view list) {
  std::vector<fs::path> folders;
  for (const auto entry : split(list, layout().path_separator)) {
    const fs::path folder = to_path(entry);
    if (folder.is_absolute() && !contains(folders, folder)) folders.push_back(folder);
  }
  return folders;
}

}  // namespace whereon::os
