#pragma once

#include <string>
#include <string_view>

// Words a hint for whoever reads it.
namespace whereon {

enum class Caller {
  /// In C, C++ or Rust. It has settings, and neither whereon's flags nor pip.
  program,
  /// The command, or Python with its launcher.
  person,
};

Caller caller();
void set_caller(Caller who);

/// "--opt-level basic" for a person, and "opt_level=basic" for a program.
std::string spelled(std::string_view key, std::string_view value = {});

/// The first for a person, and the second for a program.
std::string by_caller(std::string_view with_pip, std::string_view without);

}  // namespace whereon
