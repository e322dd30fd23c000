#include "providers/provider.hpp"

namespace whereon::providers {

Provider cpu() {
  return {
      .name = "cpu",
      .kinds = {DeviceKind::cpu},
      .ort_name = "CPUExecutionProvider",
      .keeps_types = true,
  };
}

}  // namespace whereon::providers
