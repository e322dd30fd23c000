#include "backends/candle/library.hpp"

namespace whereon::backends::candle {
namespace {

Binder of_this_interface(const Binder& bind) {
  constexpr std::uint32_t kInterface = 1;
  std::uint32_t (*const interface_version)() = bind("interface");
  if (interface_version() == kInterface) return bind;
  throw os::LibraryError("it was built for another whereon version");
}

}  // namespace

Library::Library(const fs::path& file)
    : bind(of_this_interface({file, "whereon_candle_", "whereon's candle library"})) {}

void Library::check(char* error) const {
  if (error == nullptr) return;
  const std::unique_ptr<char, void (*)(char*)> owned(error, free);
  throw Refusal(one_line(error));
}

}  // namespace whereon::backends::candle
