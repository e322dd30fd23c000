#include "providers/catalogue.hpp"

namespace whereon::providers {

Provider cpu() {
  return {
      .name = "cpu",
      .backends = {"ort", "tract", "candle"},
      .kinds = {DeviceKind::cpu},
      .ort_name = "CPUExecutionProvider",
  };
}

}  // namespace whereon::providers
