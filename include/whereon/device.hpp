#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <whereon/export.hpp>

namespace whereon {

enum class DeviceKind { cpu, gpu, npu };

/// Why an accelerator was not used. The first that applies is reported.
enum class Reason {
  unsupported_platform,
  not_compiled,
  not_in_runtime,
  missing_library,
  no_device,
  registration_failed,
  load_failed,
  no_nodes,
  run_failed,
};

WHEREON_API std::string_view to_string(DeviceKind kind);
WHEREON_API std::string_view to_string(Reason reason);

/// A provider's options as the user gives them.
using OptionValue = std::variant<bool, std::int64_t, double, std::string>;
using Options = std::map<std::string, OptionValue>;

/// Options as text, the form that a runtime accepts.
using Entries = std::map<std::string, std::string>;

/// An accelerator's failure: the root cause first, the runtime's own message last.
struct Failure {
  Reason reason = Reason::registration_failed;
  std::vector<std::string> causes{};
  std::vector<std::string> hints{};
};

/// The device that a provider opened. A field is empty where it cannot be determined.
struct Device {
  std::optional<std::string> name{};
  std::optional<DeviceKind> kind{};
  /// True for a CPU that emulates an accelerator.
  std::optional<bool> software{};
  /// The driver, as it describes itself.
  std::optional<std::string> driver{};
  /// Whether float32 products may be computed with TensorFloat-32's shorter mantissa (CUDA).
  std::optional<bool> tf32{};
  /// The plugin and the NVIDIA libraries that it uses.
  std::vector<std::string> libraries{};
};

}  // namespace whereon
