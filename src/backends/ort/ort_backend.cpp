#include "backends/ort/ort_backend.hpp"

#include "backends/ort/fitting.hpp"
#include "backends/ort/options.hpp"
#include "backends/ort/wheels.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

std::vector<Diagnostic> installation_problems(const OpenedBackend& opened) {
  std::vector<Diagnostic> warnings;
  for (const auto& [code, cause, command] :
       wheel_problems(opened.backend ? opened.backend->runtime().library : fs::path()))
    warnings.push_back({Level::warning, code, strf("{}; to fix it: {}", cause, command)});
  return warnings;
}

OpenedBackend open_found(const Libraries& libraries) {
  OpenedBackend opened;
  try {
    const Found found = find_runtime(libraries, opened.rejected);
    BaseBackend::hand_over(std::make_shared<OrtBackend>(found, libraries), opened);
  } catch (const Error& error) {
    opened.error = error;
  }
  return opened;
}

}  // namespace

std::variant<Registered, Failure> OrtBackend::probe(const Step& step, const Host& host) const {
  return ort::probe(runtime_, plugins(), step, host, [&] {
    const Step tried = fitted(step, runtime_, plugins(), {});
    make_options(runtime_, plugins(), {&tried, 1}, {});
  });
}

AppliedSettings OrtBackend::check_tuning(const Tuning& tuning) const {
  return make_options(runtime_, plugins(), {}, tuning).applied;
}

std::unique_ptr<LoadedModel> OrtBackend::load_as_it_is(const LoadRequest& request) const {
  expect_no_replay(request.accelerators, request.tuning);
  return load_model(runtime_, plugins(), custom_ops(), request);
}

BackendInfo backend_info() {
  BackendInfo info{.title = "ONNX Runtime",
                   .bf16_on = {{"linux", "aarch64"}},
                   .takes_plugins = true,
                   .saves_optimised = true,
                   .open = open_found,
                   .installation_problems = installation_problems};
  for (const auto& provider : providers::all()) {
    if (!provider.ort_name.empty()) info.accelerators.push_back(provider.name);
  }
  return info;
}

}  // namespace whereon::backends::ort
