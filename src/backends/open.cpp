#include "backends/backend.hpp"
#include "backends/candle/candle_backend.hpp"
#include "backends/ort/ort_backend.hpp"
#include "backends/ort/wheels.hpp"
#include "backends/tract/tract_backend.hpp"
#include "core/text.hpp"

namespace whereon::backends {

Opened open(const std::string& name, const Libraries& libraries) {
  if (name == "tract") return tract::open(libraries);
  return name == "candle" ? candle::open(libraries) : ort::open(libraries);
}

void expect_on_cpu(const std::string& name, const Tensor& tensor) {
  if (!tensor.on_device()) return;
  throw Error(ErrorCode::input,
              strf("{} is in a device's memory, which this backend cannot read", quote(name)));
}

void expect_onnx(const ModelInfo& model) {
  if (model.format != "onnx") throw Refusal("the .ort format is ONNX Runtime's own");
}

std::vector<Diagnostic> installation_problems(const std::string& name, const Opened& opened) {
  std::vector<Diagnostic> diagnostics;
  if (name != "ort") return diagnostics;
  for (const auto& problem :
       ort::wheel_problems(opened.backend ? opened.backend->runtime().library : fs::path())) {
    diagnostics.push_back(
        {Level::warning, problem.code, strf("{}; to mend it: {}", problem.cause, problem.command)});
  }
  return diagnostics;
}

}  // namespace whereon::backends
