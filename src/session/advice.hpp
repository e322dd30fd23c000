#pragma once

#include <optional>

#include <whereon/model.hpp>
#include <whereon/report.hpp>

#include "backends/backend.hpp"
#include "session/signature.hpp"

// What a runtime's refusal means, and the way out.
namespace whereon::session {

struct Shortage {
  /// As in "the machine ran out of memory".
  std::string_view what;
  std::string hint;
  enum class Of : std::uint8_t { threads, memory, locale } of;
};

/// Set where the machine is at fault, and not the model.
std::optional<Shortage> shortage_in(std::string_view words);

/// For a model that ONNX Runtime does not load; none if its words show no known cause.
std::vector<std::string> hints_for_load(std::string_view words, const ModelInfo& model,
                                        const RuntimeReport& runtime);

/// Whether ONNX Runtime's words say that the inputs' sizes or indices break the model's own rules,
/// so that the run would fail anywhere.
bool is_about_sizes(std::string_view words);

/// The error of a run that failed on the session that `report` describes. `inputs` may be null.
Error explain_run(const backends::Refusal& refusal, const std::string& note, const Report& report,
                  const Signature& signature, const Tensors* inputs);

}  // namespace whereon::session
