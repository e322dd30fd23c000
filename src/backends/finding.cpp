#include "backends/finding.hpp"

#include "os/environments.hpp"

namespace whereon::backends {
namespace {

constexpr const char* kPython = "Python environment";

// Each with its name for the user.
std::vector<std::pair<fs::path, std::string>> places_for(const LibrarySearch& wanted) {
  std::vector<std::pair<fs::path, std::string>> places;
  for (const auto& packages : os::python_package_folders()) {
    if (!wanted.package_folder.empty())
      places.emplace_back(packages / wanted.package_folder, kPython);
  }
  for (const auto& folder : bundled_folders()) places.emplace_back(folder, "bundled");
  if (const auto conda = os::conda_library_folder()) places.emplace_back(*conda, "conda");
  for (const auto& folder : os::system_library_folders())
    places.emplace_back(folder, "system library path");
  return places;
}

// A runtime of many files is bundled in a folder of its name. In a Python package the library may
// be a module, as tract.cpython-311-x86_64-linux-gnu.so is.
std::optional<fs::path> library_in(const fs::path& folder, const LibrarySearch& wanted,
                                   bool is_package) {
  auto files = os::libraries_named(folder, wanted.stem);
  if (files.empty()) files = os::libraries_named(folder / wanted.name, wanted.stem);
  if (files.empty() && is_package) files = list_folder(folder, wanted.stem + ".");
  return files.empty() ? std::nullopt : std::optional(files.front());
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
  const auto works = [&](const fs::path& file, const std::string& source) {
    try {
      opened.backend = make(file, source == "bundled" ? "bundled" : "dynamic");
    } catch (const os::LibraryError& error) {
      opened.rejected.push_back({file, source, error.what()});
      causes.push_back(strf("{}: {}", utf8(file), error.what()));
    }
    return opened.backend != nullptr;
  };
  const std::string plain_name = os::library_file(wanted.stem);
  if (named) {
    const fs::path file = is_folder(*named)
                              ? library_in(*named, wanted, false).value_or(*named / plain_name)
                              : *named;
    if (works(fs::absolute(file), setting)) return opened;
  } else {
    for (const auto& [folder, source] : places_for(wanted)) {
      const auto file = library_in(folder, wanted, source == kPython);
      if (file && works(*file, source)) return opened;
    }
  }
  if (causes.empty()) causes.push_back(plain_name + " was not found");
  causes.front() += strf(" ({})", to_string(opened.reason));
  opened.error =
      Error(ErrorCode::unavailable, strf("the {} backend has no usable library", wanted.name),
            causes, {wanted.hint, strf("or set its path with {}", setting)});
  return opened;
}

}  // namespace whereon::backends
