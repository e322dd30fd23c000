#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace whereon::fuzz {

/// One of whereon's parsers, with what must hold of it for any bytes.
struct Target {
  std::string_view name;
  /// True if the parser took the bytes, false if it refused them properly. Anything else throws.
  bool (*check)(std::string_view bytes);
  /// Inputs that it takes.
  std::vector<std::string> (*samples)();
};

const std::vector<Target>& targets();

std::vector<std::string> settings_samples();
std::vector<std::string> tensor_samples();
std::vector<std::string> model_samples();
std::vector<std::string> library_samples();
std::vector<std::string> cgroup_samples();
std::vector<std::string> host_samples();
std::vector<std::string> profile_samples();

}  // namespace whereon::fuzz
