#include "backends/diagnosis/diagnosis.hpp"

#include <utility>

#include "core/caller.hpp"
#include "core/text.hpp"
#include "os/environments.hpp"
#include "os/library.hpp"
#include "os/system.hpp"
#include "providers/nvidia_libraries.hpp"

namespace whereon::backends {

using providers::is_nvidia_library;

NeededLibraries::NeededLibraries(fs::path library, const std::vector<fs::path>& package_folders)
    : library_(std::move(library)), nvidia_folders_(os::nvidia_library_folders(package_folders)) {
  const auto preferred = [&](const std::string& name) {
    return is_nvidia_library(name) ? nvidia_folders_ : std::vector<fs::path>();
  };
  try {
    const auto needed = os::read_library_header(library_).needed;
    cuda_major_ = providers::cuda_major_of(needed);
    // PyTorch's copies suit only a runtime that is built for the same CUDA.
    for (const fs::path& packages : cuda_major_ ? package_folders : std::vector<fs::path>()) {
      const fs::path torch = packages / "torch" / "lib";
      if (is_file(torch / providers::nvidia_library(os::name(), "cudart", *cuda_major_)))
        nvidia_folders_.insert(nvidia_folders_.begin(), torch);
    }
    required_ = os::find_dependencies(library_, needed, preferred);
    const bool names_cudnn =
        std::ranges::any_of(needed, [](auto& name) { return mentions(name, "cudnn"); });
    if (cuda_major_ && !names_cudnn && mentions(utf8(library_.filename()), "providers_cuda")) {
      opened_later_ = os::find_dependencies(
          library_, {providers::cudnn_for(os::name(), *cuda_major_)}, preferred);
    }
    optional_ = os::find_dependencies(
        library_, providers::optional_libraries(os::name(), utf8(library_.filename()), needed),
        preferred);
  } catch (const os::LibraryError& error) {
    problem_ = error.what();
  }
}

std::vector<std::string> NeededLibraries::preload() {
  std::vector<std::string> loaded;
  // Half a set would be of no use, and could stand in the way of another library's own.
  const auto is_lacking = [](const os::Dependency& each) {
    return !each.path && is_nvidia_library(each.name);
  };
  if (std::ranges::any_of(required_, is_lacking)) return loaded;
  for (auto* list : {&required_, &opened_later_, &optional_}) {
    for (os::Dependency& dependency : *list) {
      if (!dependency.path || !is_nvidia_library(dependency.name)) continue;
      const std::string path = utf8(*dependency.path);
      if (contains(loaded, path)) continue;
      try {
        os::Library::open(*dependency.path);
        loaded.push_back(path);
      } catch (const os::LibraryError& error) {
        dependency = {dependency.name, std::nullopt, strf("{}: {}", path, error.what())};
      }
    }
  }
  return loaded;
}

std::string NeededLibraries::other_versions_of(const std::string& name) const {
  const providers::VersionedName wanted(name);
  std::vector<std::string> files;
  std::vector<int> majors;
  const std::string prefix =
      name.substr(0, os::layout().library_prefix.size() + wanted.stem.size());
  for (const auto& folder : wanted.major ? nvidia_folders_ : std::vector<fs::path>()) {
    for (const auto& file : list_folder(folder, prefix)) {
      const providers::VersionedName found(utf8(file.filename()));
      if (found.stem != wanted.stem || !found.major || contains(majors, *found.major)) continue;
      majors.push_back(*found.major);
      files.push_back(utf8(file));
    }
  }
  return join(files);
}

std::string NeededLibraries::install_command(const std::vector<std::string>& names) const {
  std::vector<std::string> requirements;
  for (const auto& name : names) {
    if (!cuda_major_ || !is_nvidia_library(name)) continue;
    std::string requirement =
        by_caller(strf("\"{}\"", providers::pip_requirement(name, *cuda_major_)), name);
    if (!contains(requirements, requirement)) requirements.push_back(std::move(requirement));
  }
  if (requirements.empty()) return "";
  return by_caller("pip install " + join(requirements, " "),
                   strf("install {}, in a folder on {}", join(requirements),
                        os::layout().library_path_variable));
}

std::optional<Failure> NeededLibraries::obstacle() const {
  Failure failure{Reason::missing_library};
  if (problem_) {
    failure.causes.push_back(strf("{} cannot be loaded: {}", utf8(library_), *problem_));
    return failure;
  }
  std::vector<std::string> lacking;
  std::vector<std::string> absent;
  for (const auto& dependency : required_) {
    if (dependency.path) continue;
    lacking.push_back(dependency.name);
    if (dependency.problem) {
      failure.causes.push_back(strf("{} is unusable: {}", dependency.name, *dependency.problem));
      continue;
    }
    absent.push_back(dependency.name);
    if (const std::string others = other_versions_of(dependency.name); !others.empty()) {
      failure.causes.push_back(
          strf("{} is needed, but only {} was found", dependency.name, others));
    }
  }
  if (lacking.empty()) return std::nullopt;
  if (!absent.empty()) {
    failure.causes.insert(failure.causes.begin(), strf("{} {} not found", join(absent),
                                                       absent.size() == 1 ? "was" : "were"));
  }

  std::vector<std::string> to_install = lacking;
  if (missing_cudnn()) to_install.push_back(opened_later_.back().name);
  if (const std::string command = install_command(to_install); !command.empty()) {
    failure.hints.push_back(strf("this runtime is built for CUDA {}: {}", *cuda_major_, command));
  }
  const auto is_drivers = [](const std::string& name) {
    return name == providers::cuda_driver_library(os::name()) ||
           name.starts_with("libnvidia-ml.") || name == "nvml.dll";
  };
  for (const std::string& name : lacking) {
    if (!is_drivers(name)) continue;
    failure.hints.push_back(
        strf("{} comes with NVIDIA's driver{}: install the driver, or start the container with "
             "--gpus all{}",
             name, by_caller(", not with pip", ""),
             mentions(name, "cuda") ? "" : " and the driver's utility capability"));
  }
  std::erase_if(lacking, [&](auto& name) { return is_nvidia_library(name) || is_drivers(name); });
  if (!lacking.empty()) {
    failure.hints.push_back(strf("install a package with {}, or add its folder to {}",
                                 join(lacking), os::layout().library_path_variable));
  }
  return failure;
}

std::optional<Diagnostic> NeededLibraries::missing_cudnn() const {
  if (opened_later_.empty() || opened_later_.back().path) return std::nullopt;
  const os::Dependency& cudnn = opened_later_.back();
  return Diagnostic{
      Level::warning, "cudnn_missing",
      strf("{}, so operators that need cuDNN, such as Conv, will fail on cuda; to fix it: {}",
           cudnn.problem.value_or(cudnn.name + " was not found"), install_command({cudnn.name}))};
}

}  // namespace whereon::backends
