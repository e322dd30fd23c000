#include "backends/tract/library.hpp"

namespace whereon::backends::tract {
namespace {

// Its C API changes with each minor version, under the same names.
std::string checked_version(const char* (*version)()) {
  if (std::string_view(version()).starts_with("0.23.")) return version();
  throw os::LibraryError(strf("it is tract {}, and whereon needs 0.23", version()));
}

}  // namespace

Library::Library(const fs::path& file)
    : bind(file, "tract_", "tract 0.23.9 or a later 0.23"),
      version(checked_version(bind("version"))) {}

void Library::check(int result) const {
  if (result == 0) return;
  const char* error = last_error();
  const std::string_view words = error != nullptr ? error : "tract gives no reason";
  throw Refusal(one_line(words.substr(0, words.find("Stack backtrace:"))));
}

}  // namespace whereon::backends::tract
