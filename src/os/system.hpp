#pragma once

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

std::optional<std::string> env(const char* variable);
Entries env_starting_with(std::string_view prefix);
/// Leaves a variable alone that the user has set.
void set_env_default(const char* variable, const char* value);

/// Separates the entries of a list of paths.
char path_separator();

/// "/", under which /proc, /sys and /dev are read. Tests link another, to stand on any machine.
fs::path machine_root();

bool may_read_and_write(const fs::path& path);

int logical_cpus();
std::optional<int> cpus_in_affinity_mask();

enum class Stream { output, error };
bool is_terminal(Stream stream);

/// Makes a write to a closed pipe or past a size limit fail instead of ending the process.
/// For the command; a library leaves signals to its host.
void survive_failed_writes();

/// For the command too: from now on Ctrl-C, or a request to end, is only noted. A second one ends
/// the process at once.
void defer_interrupts();
bool was_interrupted();
/// Ends the process the way that a noted interrupt would have.
void obey_interrupt();

}  // namespace whereon::os
