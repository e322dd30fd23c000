#include "providers/catalogue.hpp"

namespace whereon::providers {

Provider metal() {
  return {
      .name = "metal",
      .backends = {"candle"},
      .platforms = {{"macos"}, {"ios"}},
      .vendor = "apple",
  };
}

}  // namespace whereon::providers
