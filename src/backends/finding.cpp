#include "backends/finding.hpp"

#include "os/environments.hpp"

namespace whereon::backends {
namespace {

// Each with where it was found.
std::vector<std::pair<fs::path, std::string>> candidates_for(const LibrarySearch& wanted) {
  std::vector<std::pair<fs::path, std::string>> found;
  for (const auto& packages : os::python_package_folders()) {
    if (wanted.package.empty()) break;
    for (const auto& file : list_folder(packages / wanted.package, wanted.package + "."))
      found.emplace_back(file, "Python environment");
  }
  if (const auto file = os::find_in(bundled_folders(), wanted.file))
    found.emplace_back(*file, "bundled");
  if (const auto file = os::find_in(os::system_library_folders(), wanted.file))
    found.emplace_back(*file, "system library path");
  return found;
}

}  // namespace

// The build says where they lie, as seen from the library, the command and the Python module.
std::vector<fs::path> bundled_folders() {
  static const fs::path* const home =
      new fs::path(os::module_holding(WHEREON_BUNDLED_FOLDERS).parent_path());
  std::vector<fs::path> folders;
  for (const auto folder : split(WHEREON_BUNDLED_FOLDERS, ':'))
    folders.push_back(folder.empty() ? *home : (*home / folder).lexically_normal());
  return folders;
}

OpenedBackend find_backend(const LibrarySearch& wanted, const Libraries& libraries,
                           const MakeBackend& make) {
  const std::string setting = wanted.name + "_library";
  const auto& named = libraries.runtime;
  OpenedBackend opened;
  std::vector<std::string> causes;
  for (const auto& [file, source] :
       named ? std::vector{std::pair(
                   fs::absolute(is_folder(*named) ? *named / wanted.file : *named), setting)}
             : candidates_for(wanted)) {
    try {
      opened.backend = make(file, source == "bundled" ? "bundled" : "dynamic");
      return opened;
    } catch (const os::LibraryError& error) {
      opened.rejected.push_back({file, source, error.what()});
      causes.push_back(strf("{}: {}", utf8(file), error.what()));
    }
  }
  if (causes.empty()) causes.push_back(strf("{} was not found", wanted.file));
  causes.front() += strf(" ({})", to_string(opened.reason));
  opened.error =
      Error(ErrorCode::unavailable, strf("the {} backend has no usable library", wanted.name),
            causes, {wanted.hint, strf("or set its path with {}", setting)});
  return opened;
}

}  // namespace whereon::backends
