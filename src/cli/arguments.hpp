#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/settings.hpp>

#include "tools/inputs.hpp"

namespace whereon::cli {

/// The command line, parsed.
struct Arguments {
  std::string command;
  bool json = false;
  bool verbose = false;
  Settings settings;
  std::string model;
  tools::InputSources inputs;
  std::vector<std::string> only;
  std::optional<std::string> output;
  std::optional<std::string> host;
  std::optional<std::string> save_host;
  double time_limit = 60;
  /// What the doctor hands its child.
  std::string trial;
};

/// Empty after it has printed the help or the version. Throws `config` errors.
std::optional<Arguments> parse_arguments(const std::vector<std::string>& words);

}  // namespace whereon::cli
