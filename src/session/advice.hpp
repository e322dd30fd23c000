#pragma once

#include <optional>

#include <whereon/model.hpp>
#include <whereon/report.hpp>

// What a runtime's refusal means, and the way out.
namespace whereon::session {

struct Shortage {
  /// As in "the machine ran out of memory".
  std::string_view what;
  std::string hint;
  bool of_threads = false;
};

/// Set where the machine is at fault, and not the model.
std::optional<Shortage> shortage_in(std::string_view words);

/// For a model that ONNX Runtime does not load; none if its words show no known cause.
std::vector<std::string> hints_for_load(std::string_view words, const ModelInfo& model,
                                        const RuntimeReport& runtime);

}  // namespace whereon::session
