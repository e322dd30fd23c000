#include "backends/backend.hpp"
#include "backends/ort/ort_backend.hpp"
#include "core/format.hpp"

namespace whereon::backends {

Opened open(const std::string& name, const Libraries& libraries) {
  if (name == "ort") return ort::open(libraries);
  return {.error = Error(ErrorCode::unavailable,
                         strf("the {} backend is not built into this whereon", name), {},
                         {"use --backend ort"}),
          .reason = Reason::not_compiled};
}

}  // namespace whereon::backends
