#include "backends/ort/ort_backend.hpp"

#include "backends/ort/base_backend.hpp"
#include "backends/ort/fitting.hpp"
#include "backends/ort/options.hpp"
#include "backends/ort/runtime.hpp"
#include "backends/ort/wheels.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

class OrtBackend final : public BaseBackend {
 public:
  OrtBackend(const Found& found, const Libraries& libraries)
      : BaseBackend(*found.runtime, found.provisioning, libraries), runtime_(*found.runtime) {}

  std::variant<Registered, Failure> probe(const Step& step, const Host& host) const override {
    return ort::probe(runtime_, plugins(), step, host, [&] {
      const Step tried = fitted(step, runtime_, plugins(), {});
      make_options(runtime_, plugins(), {&tried, 1}, {});
    });
  }

  AppliedSettings check_tuning(const Tuning& tuning) const override {
    return make_options(runtime_, plugins(), {}, tuning).applied;
  }

  std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request) const override {
    expect_no_replay(request.accelerators, request.tuning);
    return load_model(runtime_, plugins(), custom_ops(), request);
  }

  void register_on(OrtSessionOptions* options, std::span<const Step> accelerators,
                   bool cpu_allowed) const {
    for (const Step& step : accelerators)
      add_accelerator(runtime_, plugins(), options, fitted(step, runtime_, plugins(), {}));
    if (!cpu_allowed)
      runtime_.check(runtime_.api->AddSessionConfigEntry(options, kNoCpuFallback, "1"));
  }

 private:
  const Runtime& runtime_;
};

std::vector<Diagnostic> installation_problems(const OpenedBackend& opened) {
  std::vector<Diagnostic> warnings;
  for (const auto& [code, cause, command] :
       wheel_problems(opened.backend ? opened.backend->runtime().library : fs::path()))
    warnings.push_back({Level::warning, code, strf("{}; to fix it: {}", cause, command)});
  return warnings;
}

}  // namespace

BackendInfo backend_info() {
  BackendInfo info{.title = "ONNX Runtime",
                   .bf16_on = {{"linux", "aarch64"}},
                   .takes_plugins = true,
                   .saves_optimised = true,
                   .open = open,
                   .installation_problems = installation_problems};
  for (const auto& provider : providers::all()) {
    if (!provider.ort_name.empty()) info.accelerators.push_back(provider.name);
  }
  return info;
}

OpenedBackend open(const Libraries& libraries) {
  OpenedBackend opened;
  try {
    const Found found = find_runtime(libraries, opened.rejected);
    BaseBackend::hand_over(std::make_shared<OrtBackend>(found, libraries), opened);
  } catch (const Error& error) {
    opened.error = error;
  }
  return opened;
}

void register_on(const Backend& backend, OrtSessionOptions* options,
                 std::span<const Step> accelerators, bool cpu_allowed) {
  dynamic_cast<const OrtBackend&>(backend).register_on(options, accelerators, cpu_allowed);
}

}  // namespace whereon::backends::ort
