// libFuzzer on the target that FUZZ_TARGET names. Its samples are first written to FUZZ_CORPUS.
#include <cstdio>

#include <whereon/log.hpp>

#include "core/text.hpp"
#include "os/output.hpp"
#include "os/system.hpp"
#include "targets.hpp"

using namespace whereon;

namespace {

const fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const auto& all = fuzz::targets();
  const auto found =
      std::ranges::find(all, os::env("FUZZ_TARGET").value_or(""), &fuzz::Target::name);
  if (found == all.end()) {
    std::fputs(strf("set FUZZ_TARGET to one of: {}\n", join(names_of(all))).c_str(), stderr);
    std::exit(2);
  }
  chosen = &*found;
  set_log_sink([](Level, std::string_view) {});
  if (const auto corpus = os::env("FUZZ_CORPUS")) {
    int number = 0;
    for (const auto& sample : chosen->samples())
      os::write_file(to_path(*corpus) / strf("sample-{}", ++number), sample);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->check({reinterpret_cast<const char*>(data), size});
  return 0;
}
