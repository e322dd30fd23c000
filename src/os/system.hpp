#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/device.hpp>

#include "core/files.hpp"

// Facts about this process and its system.
namespace whereon::os {

/// As reports spell them.
std::string_view name();
std::string_view arch();

/// How this system names and arranges things.
struct Layout {
  std::string_view library_prefix;
  std::string_view library_suffix;
  std::string_view program_suffix;
  /// Separates the entries of a list of paths.
  char path_separator;
  const char* library_path_variable;
  const char* home_variable;
  /// Where shared libraries lie in a conda environment, and in NVIDIA's wheels and toolkits.
  std::string_view conda_libraries;
  std::array<std::string_view, 3> nvidia_libraries;
};

const Layout& layout();

/// In UTF-8, without the program's name.
std::vector<std::string> arguments(int count, char** words);

/// Empty for a user without one.
fs::path home();

std::optional<std::string> env(const char* variable);
/// Empty for a relative one, which would depend on the working directory.
std::optional<fs::path> folder_in_env(const char* variable);
Entries env_starting_with(std::string_view prefix);
/// Leaves a variable alone that the user has set.
void set_env_default(const char* variable, const char* value);

/// "/", under which /proc, /sys and /dev are read. Tests link another, to stand on any machine.
fs::path machine_root();

bool may_read_and_write(const fs::path& path);

enum class Stream { output, error };
bool is_terminal(Stream stream);

/// For the command; a library leaves all this to its host. A write to a closed pipe or past a size
/// limit fails instead of ending the process, the terminal takes UTF-8, and no library is taken
/// from the working directory.
void prepare_command();

/// For the command too: from now on Ctrl-C, or a request to end, is only noted. A second one ends
/// the process at once.
void defer_interrupts();
bool was_interrupted();
/// Ends the process the way that a noted interrupt would have.
void obey_interrupt();

}  // namespace whereon::os
