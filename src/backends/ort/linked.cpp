#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

const OrtApiBase* linked_runtime() { return OrtGetApiBase(); }

}  // namespace whereon::backends::ort
