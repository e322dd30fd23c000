#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <whereon/settings.hpp>

namespace whereon::settings {

inline constexpr int kMostThreads = 1024;

/// "cuda:1" taken apart, the name made canonical.
struct IndexedName {
  std::string name;
  std::optional<int> index;

  static IndexedName parse(std::string_view text);
  std::string text() const;
};

/// Checks each value of one layer on its own, and gives it its canonical spelling.
Settings normalise(Settings layer);

}  // namespace whereon::settings
