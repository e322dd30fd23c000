#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/settings.hpp>
#include <whereon/verify.hpp>

#include "cli/inputs.hpp"

namespace whereon::cli {

/// The command line, parsed.
struct Arguments {
  std::string command;
  /// What `cache` is to do.
  std::string action;
  bool json = false;
  bool verbose = false;
  bool full = false;
  /// `cache` is about the results of `tune`.
  bool tuned = false;
  Settings settings;
  fs::path model;
  InputSources inputs;
  std::vector<std::string> only;
  /// The file to write: outputs, a model or settings.
  std::optional<fs::path> output;
  std::optional<fs::path> host;
  std::optional<fs::path> save_host;
  std::optional<double> time_limit;
  /// For each row of `bench`, or all of `tune`.
  std::optional<double> seconds;
  std::vector<std::string> compare;
  std::vector<std::string> expect;
  std::optional<int> runs;
  Tolerance tolerance;
  std::optional<std::string> aim;
  std::string shell;
  std::vector<std::string> accept;
  std::optional<std::string> accept_command;
  std::optional<std::string> reference;
  std::optional<fs::path> html;
  std::optional<fs::path> trace;
  /// What `derive` is to make.
  std::string precision;
  /// What `exec` is to run, its own flags as they were typed, and the files that it keeps.
  std::vector<std::string> program;
  std::vector<std::string> flags;
  std::optional<fs::path> report;
  std::optional<fs::path> metrics;
};

/// Empty after it has printed the help, the version or a completion. Throws `config` errors.
std::optional<Arguments> parse_arguments(const std::vector<std::string>& words);

}  // namespace whereon::cli
