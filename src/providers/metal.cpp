#include "providers/provider.hpp"

namespace whereon::providers {

Provider metal() {
  return {
      .name = "metal",
      .platforms = {{"macos"}, {"ios"}},
      .vendor = "apple",
  };
}

}  // namespace whereon::providers
