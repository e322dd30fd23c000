#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"

namespace whereon::os {

struct Dependency {
  std::string name;
  /// Empty if no usable file was found.
  std::optional<fs::path> path{};
  /// What is wrong with the first file of that name, where none was usable.
  std::optional<std::string> problem{};
};

/// The folders to search for a name before the loader's own.
using PreferredFolders = std::function<std::vector<fs::path>(const std::string& name)>;

/// The libraries `names`, which `library` needs, and all that they need, each after its own
/// dependencies. One that is loaded already is the copy in use, and is not looked into. Loads
/// nothing, so unlike the system's loader it does not stop at the first that is missing.
std::vector<Dependency> find_dependencies(const fs::path& library,
                                          const std::vector<std::string>& names,
                                          const PreferredFolders& preferred);

}  // namespace whereon::os
