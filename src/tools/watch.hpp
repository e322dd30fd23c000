#pragma once

#include <optional>
#include <string>

#include <whereon/settings.hpp>

#include "core/files.hpp"

// A launcher's side of the status. A launcher may end in any way, and Python's becomes the
// application, so a second process, the keeper, writes the files each second and after the end.
namespace whereon::tools {

/// The keeper's first argument.
inline constexpr std::string_view kKeeperCommand = "keep-status";

/// What a launcher was asked to do.
struct Launching {
  Settings settings{};
  std::optional<fs::path> report{};
  std::optional<fs::path> metrics{};
  bool is_verbose = false;
  /// Its command line, in three parts.
  std::vector<std::string> launcher{};
  std::vector<std::string> flags{};
  std::vector<std::string> program{};
};

/// With the config file read, so that workers need none, and with whole paths, since a program may
/// change its folder. Throws a `config` error for settings that no session could follow.
Settings settings_to_install(const Settings& given);
/// The same, and it throws for a file that cannot be written or that the program may need.
Launching checked(Launching launching);

/// Empties the files, and has the sessions of this process go to them. Returns the variables that
/// give any other program the settings, and lead it there too. `command` is the whereon command.
/// Throws only if a file cannot be written; if the status cannot be kept, it warns.
Entries watch(const Launching& launching, const fs::path& command, bool outlives_program);

/// For a launcher that exits normally: writes the files, and returns the summary for standard
/// error, which the keeper would print otherwise. Does nothing in any other process.
std::string conclude();
/// Whether it is known that no program has even tried to open a session.
bool saw_no_session();

/// The keeper's life.
void keep(const fs::path& address);

}  // namespace whereon::tools
