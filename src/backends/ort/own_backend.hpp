#pragma once

#include <whereon/own_session.hpp>

#include "backends/ort/given_options.hpp"

namespace whereon::backends::ort {

/// As `link_runtime`.
void set_linked_runtime(const OrtApiBase& runtime);

/// An application's own ONNX Runtime, for the length of one call of the application's.
class OwnRuntime {
 public:
  /// Starts it. Throws an `unavailable` error.
  OwnRuntime(const OrtApiBase& base, Libraries libraries);

  GivenOptions read(const OrtSessionOptions* options) const;
  /// From now on its backend loads through `maker`. Returns what that puts on its options, and
  /// throws a `config` error if that includes a provider.
  const GivenOptions& use(SessionMaker maker, const model::ModelFile& model);
  /// The backend refers to this object.
  OpenedBackend open(const Libraries& libraries) const;
  /// Leaves the session behind a `LoadedModel::handle` to the application.
  OrtSession* keep(void* handle) { return kept_ = static_cast<OrtSession*>(handle); }

  /// Returns what the runtime took, and the steps as they were sent. `backend` is from `open`.
  static std::pair<AppliedSettings, std::vector<Step>> apply(
      const Backend& backend, OrtSessionOptions* options, const GivenOptions& given,
      std::vector<Step> accelerators, const Tuning& tuning, bool cpu_allowed);

  const Runtime& runtime() const { return *runtime_; }
  /// With all of its functions set.
  const SessionMaker& maker() const { return maker_; }
  const GivenOptions& given() const { return given_; }

 private:
  const Runtime* runtime_;
  SessionMaker maker_;
  GivenOptions given_;
  OrtSession* kept_ = nullptr;
};

}  // namespace whereon::backends::ort
