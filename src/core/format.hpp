#pragma once

#include <string>

#include <fmt/base.h>

namespace whereon {

// Out of line, so that fmt's implementation is compiled once rather than in every file.
std::string vstrf(fmt::string_view format, fmt::format_args args);

template <class... Args>
std::string strf(fmt::format_string<const Args&...> format, const Args&... args) {
  return vstrf(format.get(), fmt::make_format_args(args...));
}

}  // namespace whereon
