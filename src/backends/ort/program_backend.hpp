#pragma once

#include <functional>

#include "backends/ort/runtime.hpp"

// ONNX Runtime as a program drives it through the C API: each load starts from its options.
namespace whereon::backends::ort {

/// What a program has put on its options, besides providers and settings.
struct Program {
  /// Without the providers that whereon has seen.
  std::shared_ptr<OrtSessionOptions> options{};
  Entries entries{};
  bool shares_threads = false;
  Influences influences{};
  std::map<std::string, std::int64_t> free_dimensions{};
  std::vector<fs::path> custom_ops{};
  /// Custom operators that come from no file.
  bool has_own_operators = false;
  OrtPrepackedWeightsContainer* prepacked = nullptr;
};

/// The `LoadedModel::handle` of a model that was loaded for a program.
class Lent {
 public:
  using Run = std::function<OrtStatus*(OrtSession*, const OrtRunOptions*)>;

  virtual ~Lent() = default;
  virtual std::shared_ptr<OrtSession> session() const = 0;
  /// Calls `run` as the session's providers and settings need it. `options` may be null.
  virtual OrtStatus* in_turn(const OrtRunOptions* options, const Run& run) const = 0;
};

/// A load throws `NotForWhereon` if the options turn out to have a provider after all.
OpenedBackend open_for(const Runtime& runtime, const Program& program, const Libraries& libraries);

}  // namespace whereon::backends::ort
