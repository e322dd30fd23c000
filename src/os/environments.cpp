#include "os/environments.hpp"

#include "core/text.hpp"
#include "os/library.hpp"
#include "os/system.hpp"

namespace whereon::os {
namespace {

void add_if_folder(std::vector<fs::path>& folders, const fs::path& folder) {
  if (is_folder(folder) && !contains(folders, folder)) folders.push_back(folder);
}

std::optional<std::vector<fs::path>>& interpreters_folders() {
  static auto* const folders = new std::optional<std::vector<fs::path>>;
  return *folders;
}

}  // namespace

void set_python_package_folders(std::vector<fs::path> folders) {
  interpreters_folders() = std::move(folders);
}

std::vector<fs::path> python_package_folders() {
  if (const auto& known = interpreters_folders()) return *known;
  std::vector<fs::path> folders;
  if (const auto list = env(kPackageFoldersVariable)) {
    for (const auto& folder : folders_in(*list)) add_if_folder(folders, folder);
    return folders;
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const auto prefix = folder_in_env(variable);
    if (!prefix) continue;
    add_if_folder(folders, *prefix / "Lib" / "site-packages");  // as on Windows
    for (const auto& python : list_folder(*prefix / "lib", "python")) {
      std::error_code error;  // conda links python3.1 to python3.11
      if (!fs::is_symlink(python, error)) add_if_folder(folders, python / "site-packages");
    }
  }
  return folders;
}

std::vector<fs::path> python_programs(const fs::path& command) {
  if (const auto own = folder_in_env("_WHEREON_PYTHON")) return {*own};
  std::vector<fs::path> folders;
  const fs::path checkout = command.parent_path().parent_path().parent_path();
  for (const auto& prefix : {folder_in_env("VIRTUAL_ENV"), folder_in_env("CONDA_PREFIX"),
                             std::optional(checkout / ".venv")}) {
    if (prefix) append(folders, {*prefix / "bin", *prefix / "Scripts", *prefix});
  }
  append(folders, folders_in(env("PATH").value_or("")));
  std::vector<fs::path> programs;
  for (const fs::path& folder : folders) {
    const fs::path program = folder / (name() == "windows" ? "python.exe" : "python3");
    if (program.is_absolute() && is_file(program) && !contains(programs, program))
      programs.push_back(program);
  }
  return programs;
}

std::optional<fs::path> conda_library_folder() {
  const auto prefix = folder_in_env("CONDA_PREFIX");
  return prefix ? std::optional(*prefix / layout().conda_libraries) : std::nullopt;
}

std::vector<fs::path> nvidia_library_folders(const std::vector<fs::path>& package_folders) {
  std::vector<fs::path> folders;
  const auto add_libraries_of = [&](const fs::path& root) {
    for (const auto folder : layout().nvidia_libraries) {
      if (!folder.empty()) add_if_folder(folders, root / folder);
    }
  };
  for (const auto& packages : package_folders) {
    for (const auto& package : list_folder(packages / "nvidia")) {
      add_libraries_of(package);
    }
    add_if_folder(folders, packages / "tensorrt_libs");
  }
  if (const auto conda = conda_library_folder()) add_if_folder(folders, *conda);
  for (const auto& folder : system_library_folders()) add_if_folder(folders, folder);
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto toolkit = folder_in_env(variable)) add_libraries_of(*toolkit);
  }
  if (name() != "linux") return folders;
  for (const auto& toolkit : list_folder(machine_root() / "usr/local", "cuda"))
    add_libraries_of(toolkit);
  return folders;
}

std::optional<fs::path> find_in(const std::vector<fs::path>& folders, std::string_view file_name) {
  for (const auto& folder : folders) {
    if (fs::path file = folder / to_path(file_name); is_file(file)) return file;
  }
  return std::nullopt;
}

}  // namespace whereon::os
