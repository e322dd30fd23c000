#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/files.hpp"

// The Python and conda environments that are active, where runtimes and their libraries live.
namespace whereon::os {

/// The `site-packages` folders, those of a virtual environment first.
std::vector<fs::path> python_package_folders();

/// Inside Python, the interpreter knows its folders better than the variables do, which are then
/// not read. Call it before anything else.
void set_python_package_folders(std::vector<fs::path> folders);
/// Tells a child process the same, as a list of paths.
inline constexpr const char* kPackageFoldersVariable = "_WHEREON_PACKAGE_FOLDERS";

/// The interpreter that started `command`. Failing that, those of the active environments, of the
/// checkout that `command` was built in, and on the path.
std::vector<fs::path> python_programs(const fs::path& command);

std::optional<fs::path> conda_library_folder();

/// Where NVIDIA's libraries may be, best first: the pip packages in `package_folders`, conda, the
/// system's path, and CUDA toolkits.
std::vector<fs::path> nvidia_library_folders(const std::vector<fs::path>& package_folders);

/// The first of `folders` that has the file.
std::optional<fs::path> find_in(const std::vector<fs::path>& folders, std::string_view file_name);

}  // namespace whereon::os
