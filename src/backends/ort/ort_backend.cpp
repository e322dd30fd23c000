#include "backends/ort/ort_backend.hpp"

#include "backends/ort/base_backend.hpp"
#include "backends/ort/engine.hpp"
#include "backends/ort/options.hpp"
#include "backends/ort/probe.hpp"
#include "backends/ort/search.hpp"

namespace whereon::backends::ort {
namespace {

class OrtBackend final : public BaseBackend {
 public:
  OrtBackend(const Found& found, const std::vector<fs::path>& plugins)
      : BaseBackend(*found.runtime, found.provisioning, plugins), runtime_(*found.runtime) {}

  std::variant<Registered, Failure> probe(const Step& step, const Host& host) const override {
    return ort::probe(runtime_, plugins(), step, host,
                      [&] { make_options(runtime_, plugins(), {&step, 1}, {}); });
  }

  AppliedSettings rehearse(const Tuning& tuning) const override {
    return make_options(runtime_, plugins(), {}, tuning).applied;
  }

  bool can_save_optimised() const override { return true; }

  std::unique_ptr<Engine> load_as_it_is(const Attempt& attempt) const override {
    return load_engine(runtime_, plugins(), attempt);
  }

  void register_on(OrtSessionOptions* options, std::span<const Step> accelerators,
                   bool cpu_allowed) const {
    for (const Step& step : accelerators) add_accelerator(runtime_, plugins(), options, step);
    if (!cpu_allowed)
      runtime_.check(runtime_.api->AddSessionConfigEntry(options, kNoCpuFallback, "1"));
  }

 private:
  const Runtime& runtime_;
};

}  // namespace

Opened open(const Libraries& libraries) {
  Opened opened;
  try {
    const Found found = find_runtime(libraries, opened.rejected);
    BaseBackend::hand_over(std::make_shared<OrtBackend>(found, libraries.plugins), opened);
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
