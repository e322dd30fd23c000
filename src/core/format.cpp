#define FMT_HEADER_ONLY 1
#include "core/format.hpp"

#include <fmt/format.h>

namespace whereon {

std::string vstrf(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

}  // namespace whereon
