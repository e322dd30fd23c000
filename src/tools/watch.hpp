#pragma once

#include <optional>
#include <string>

#include "core/files.hpp"

// A launcher's side of the status. The launcher becomes the application, which may end in any way,
// so a second process, the keeper, writes the files each second and once more after the end.
namespace whereon::tools {

/// The keeper's first argument.
inline constexpr std::string_view kKeeperCommand = "keep-status";

/// Paths are absolute.
struct Outlets {
  std::optional<fs::path> report{};
  std::optional<fs::path> metrics{};
  /// Each report in a line, and each in full.
  bool summarises = false;
  bool is_verbose = false;
};

/// Empties the files, and has the sessions of this process go to the outlets. So do those of any
/// program whose `status::kBoardVariable` holds the result, even one that replaces this process.
/// `command` is the whereon command. Throws only if a file cannot be written; if the status
/// cannot be kept, it warns and the result is empty.
fs::path watch(const Outlets& outlets, const fs::path& command);

/// For a launcher that exits normally: writes the files, and returns the summary for standard
/// error, which the keeper would print otherwise. Does nothing in any other process.
std::string conclude();

/// The keeper's life.
void keep(const fs::path& address);

}  // namespace whereon::tools
