#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

const OrtApiBase* linked_runtime() { return nullptr; }

}  // namespace whereon::backends::ort
