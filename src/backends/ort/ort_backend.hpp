#pragma once

#include "backends/ort/base_backend.hpp"
#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// ONNX Runtime through its C API.
class OrtBackend : public BaseBackend {
 public:
  OrtBackend(const Found& found, const Libraries& libraries)
      : BaseBackend(*found.runtime, found.provisioning, libraries), runtime_(*found.runtime) {}

  std::variant<Registered, Failure> probe(const Step& step, const Host& host) const override;
  AppliedSettings check_tuning(const Tuning& tuning) const override;

 protected:
  std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request) const override;

 private:
  const Runtime& runtime_;
};

}  // namespace whereon::backends::ort
