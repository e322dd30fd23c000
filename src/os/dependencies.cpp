#include "os/dependencies.hpp"

#include <set>

#include "core/text.hpp"
#include "os/library.hpp"

namespace whereon::os {
namespace {

constexpr std::size_t kMostLibraries = 1000;

struct Search {
  const PreferredFolders& preferred;
  fs::path home;
  std::vector<fs::path> system = system_library_folders();
  std::set<std::string> seen{};
  std::vector<Dependency> found{};

  // `inherited` are the folders that the libraries above it want searched.
  void visit(const std::string& name, const std::vector<fs::path>& inherited) {
    if (seen.size() > kMostLibraries || !seen.insert(name).second) return;
    if (const auto loaded = Library::if_loaded(name))
      return found.push_back({name, loaded->path()});
    std::vector<fs::path> folders = preferred(name);
    folders.insert(folders.end(), inherited.begin(), inherited.end());
    folders.insert(folders.end(), system.begin(), system.end());
    Dependency dependency{name};
    for (const auto& folder : folders) {
      fs::path path = folder / to_path(name);
      // A wheel cannot hold links, so it may have only the file with the whole version in its name.
      const auto longer = folder == home && !is_present(path) ? list_folder(folder, name + ".")
                                                              : std::vector<fs::path>();
      if (!longer.empty()) path = longer.back();
      if (!is_present(path)) continue;
      if (belongs_to_system(path)) return found.push_back({name, path});
      try {
        LibraryHeader header = read_library_header(path);
        header.search_folders.insert(header.search_folders.end(), inherited.begin(),
                                     inherited.end());
        for (const auto& needed : header.needed) visit(needed, header.search_folders);
        dependency = {name, path};
        break;
      } catch (const LibraryError& error) {
        if (!dependency.problem) dependency.problem = strf("{}: {}", utf8(path), error.what());
      }
    }
    found.push_back(std::move(dependency));
  }
};

}  // namespace

std::vector<Dependency> find_dependencies(const fs::path& library,
                                          const std::vector<std::string>& names,
                                          const PreferredFolders& preferred) {
  auto folders = read_library_header(library).search_folders;
  folders.push_back(
      fs::absolute(library).parent_path());  // a runtime loads its own parts from there
  Search search{preferred, folders.back()};
  for (const auto& name : names) search.visit(name, folders);
  return std::move(search.found);
}

}  // namespace whereon::os
