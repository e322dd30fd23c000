#pragma once

#include <span>
#include <string>

#include <CLI/CLI.hpp>

namespace whereon::cli {

/// The hidden command through which the scripts ask.
inline constexpr std::string_view kCompleteCommand = "complete";

/// What the last of `words` may become, a line each, with its help after a tab. Empty for a file.
std::string offers_for(const CLI::App& app, std::span<const std::string> words);

/// Throws a `config` error for an unknown shell.
std::string completion_script(const std::string& shell);

}  // namespace whereon::cli
