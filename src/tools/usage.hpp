#pragma once

#include <whereon/report.hpp>
#include <whereon/settings.hpp>

#include "status/board.hpp"

// Where an application's time goes, and what would help.
namespace whereon::tools {

/// The command that was launched, for a shell. One more flag goes between the two parts.
struct CommandLine {
  std::string launcher;
  std::string program;
  Settings settings;

  std::string with(std::string_view flags) const;
};

std::string shell_words(const std::vector<std::string>& words);
/// The same, or a placeholder if a word may be a secret, since the summary may go into a log.
std::string program_words(const std::vector<std::string>& words);

/// The part of a launcher's summary that follows the sessions. Empty if no model has run.
std::string usage_text(const status::Snapshot& now, double seconds,
                       const std::optional<CommandLine>& command);
/// Only its next steps, which no report file has.
std::string steps_text(const status::Snapshot& now, double seconds,
                       const std::optional<CommandLine>& command);

/// What the sample of runs in a recording shows.
struct RecordedUsage {
  struct Model {
    std::string name;
    std::string digest;
    std::size_t cases = 0;
    /// The different ones of each input.
    std::map<std::string, std::vector<Shape>> shapes{};
    /// The share of the tokens that are masked. Empty without a mask.
    std::optional<double> padding{};
    bool can_be_trimmed = false;
  };

  fs::path recording;
  std::vector<Model> models;

  std::string to_json() const;
  std::string to_text() const;
};

/// Empty for a path that is no recording.
std::optional<RecordedUsage> inspect_recording(const fs::path& recording);

}  // namespace whereon::tools
