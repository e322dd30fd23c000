#include "backends/finding.hpp"

#include "os/environments.hpp"

namespace whereon::backends {
namespace {

constexpr const char* kPython = "Python environment";

// Each folder with its name for the user.
using Places = std::vector<std::pair<fs::path, std::string>>;

Places nearby_places(const LibrarySearch& wanted) {
  Places places;
  for (const auto& packages : os::python_package_folders()) {
    if (!wanted.package_folder.empty())
      places.emplace_back(packages / wanted.package_folder, kPython);
  }
  const auto after_python = std::ssize(places);
  // The build says where they lie, as seen from the library, the command and the Python module.
  static const fs::path* const home =
      new fs::path(os::module_holding(WHEREON_BUNDLED_FOLDERS).parent_path());
  for (const auto folder : split(WHEREON_BUNDLED_FOLDERS, ':'))
    places.emplace_back(folder.empty() ? *home : (*home / folder).lexically_normal(), "bundled");
  if (const auto conda = os::conda_library_folder()) {
    places.emplace(wanted.prefers_conda ? places.begin() + after_python : places.end(), *conda,
                   "conda environment");
  }
  return places;
}

std::vector<std::int64_t> version_in_name(const fs::path& file) {
  std::error_code ignored;
  const std::string name = utf8(fs::weakly_canonical(file, ignored).filename());
  std::vector<std::int64_t> numbers;
  for (const auto piece : split(name, '.')) numbers.push_back(parse_integer(piece).value_or(0));
  return numbers;
}

// The newest first, and each once. A runtime of many files is bundled in a folder of its name. In a
// Python package the library may be a module, as tract.cpython-311-x86_64-linux-gnu.so is.
std::vector<fs::path> libraries_in(const fs::path& folder, const LibrarySearch& wanted,
                                   bool is_package) {
  auto files = os::libraries_named(folder, wanted.stem);
  if (files.empty()) files = os::libraries_named(folder / wanted.name, wanted.stem);
  if (files.empty() && is_package) files = list_folder(folder, wanted.stem + ".");
  if (files.size() < 2) return files;
  std::ranges::stable_sort(files, std::greater(), version_in_name);
  files.erase(std::ranges::unique(files, {}, version_in_name).begin(), files.end());
  return files;
}

// Empty if none works.
OpenedBackend first_usable(const LibrarySearch& wanted, const OpenLibrary& open,
                           std::vector<RejectedLibrary>& rejected) {
  OpenedBackend opened;
  const auto any_works = [&](const std::vector<fs::path>& files, const std::string& source) {
    for (const fs::path& file : files) {
      try {
        opened = open(file, source == "bundled" ? "bundled" : "dynamic");
        return true;
      } catch (const os::LibraryError& error) {
        rejected.push_back({file, source, error.what()});
      }
    }
    return false;
  };
  if (const auto& named = wanted.named) {
    const auto files =
        is_folder(*named) ? libraries_in(*named, wanted, false) : std::vector{*named};
    if (!any_works(files, wanted.named_by) && files.empty()) {
      rejected.push_back(
          {*named, wanted.named_by, "it is a folder without " + os::library_file(wanted.stem)});
    }
    return opened;
  }
  for (const auto& [folder, source] : nearby_places(wanted)) {
    if (any_works(libraries_in(folder, wanted, source == kPython), source)) return opened;
  }
  for (const auto& folder : os::system_library_folders()) {  // only now, since it reads files
    if (any_works(libraries_in(folder, wanted, false), "system library path")) break;
  }
  return opened;
}

}  // namespace

OpenedBackend find_backend(const LibrarySearch& wanted, const OpenLibrary& open) {
  std::vector<RejectedLibrary> rejected;
  OpenedBackend opened = first_usable(wanted, open, rejected);
  opened.rejected = rejected;
  if (opened.backend) return opened;
  std::vector<std::string> causes;
  for (const auto& each : rejected)
    causes.push_back(strf("{}: {}", utf8(each.library), each.reason));
  if (causes.empty()) causes.push_back(os::library_file(wanted.stem) + " was not found");
  causes.front() += strf(" ({})", to_string(Reason::missing_library));
  opened.error = Error(ErrorCode::unavailable, wanted.message, causes, wanted.hints);
  return opened;
}

}  // namespace whereon::backends
