#include "backends/candle/library.hpp"

#include "backends/backend.hpp"
#include "backends/finding.hpp"

namespace whereon::backends::candle {

Library::Library(const fs::path& file) : path(file) {
  constexpr std::uint32_t kInterface = 1;
  const Binder bind(file, "whereon_candle_", "whereon's candle library");
  std::uint32_t (*interface_version)() = nullptr;
  bind(interface_version, "interface");
  if (interface_version() != kInterface)
    throw os::LibraryError("it was built for another whereon version");
  bind(version, "version");
  bind(devices, "devices");
  bind(probe, "probe");
  bind(open, "open");
  bind(describe, "describe");
  bind(run, "run");
  bind(close, "close");
  bind(free, "free");
}

void Library::check(char* error) const {
  if (error == nullptr) return;
  const std::unique_ptr<char, void (*)(char*)> owned(error, free);
  throw Refusal(one_line(error));
}

}  // namespace whereon::backends::candle
