// A library that is broken in the way that FAKE_BROKEN names.
#include <csignal>
#include <cstdlib>
#include <string_view>

#include <onnxruntime_c_api.h>

namespace {

bool is(std::string_view fault) noexcept {
  const char* chosen = std::getenv("FAKE_BROKEN");
  return chosen != nullptr && chosen == fault;
}

[[gnu::constructor]] void on_load() {
  if (is("crashes")) std::raise(SIGABRT);
  if (is("exits")) std::_Exit(0);
}

}  // namespace

[[gnu::visibility("default")]] const OrtApiBase* OrtGetApiBase() noexcept {
  static const OrtApiBase base{[](std::uint32_t) noexcept -> const OrtApi* { return nullptr; },
                               []() noexcept { return is("no_version") ? "banana" : "1.30.0"; }};
  return is("no_base") ? nullptr : &base;
}
