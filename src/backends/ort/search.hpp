#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

struct Found {
  const Runtime* runtime;
  std::string_view provisioning;
};

/// Starts the first usable runtime, adding each unusable library to `rejected`. Throws an
/// `unavailable` error if there is none, or if one that the user named cannot be used.
Found find_runtime(const Libraries& libraries, std::vector<RejectedLibrary>& rejected);

}  // namespace whereon::backends::ort
