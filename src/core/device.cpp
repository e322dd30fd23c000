#include <whereon/device.hpp>

#include <array>

namespace whereon {

std::string_view to_string(DeviceKind kind) {
  constexpr std::array kNames = {"cpu", "gpu", "npu"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(Reason reason) {
  constexpr std::array kNames = {"unsupported_platform", "not_compiled", "not_in_runtime",
                                 "missing_library",      "no_device",    "registration_failed",
                                 "load_failed",          "no_nodes",     "run_failed"};
  return kNames.at(static_cast<std::size_t>(reason));
}

}  // namespace whereon
