#include "backends/backend.hpp"
#include "backends/ort/ort_backend.hpp"
#include "backends/ort/wheels.hpp"
#include "core/format.hpp"

namespace whereon::backends {

Opened open(const std::string& name, const Libraries& libraries) {
  if (name == "ort") return ort::open(libraries);
  return {.error = Error(ErrorCode::unavailable,
                         strf("the {} backend is not built into this whereon", name), {},
                         {"use --backend ort"}),
          .reason = Reason::not_compiled};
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
