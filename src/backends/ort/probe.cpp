#include "backends/ort/probe.hpp"

#include "backends/ort/options.hpp"
#include "backends/ort/runtime_log.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

using providers::Provider;

Reason reason_in(const std::vector<std::string>& words) {
  const std::string text = lower(join(words));
  const auto says = [&](const Names& phrases) {
    return std::ranges::any_of(phrases, [&](auto phrase) { return mentions(text, phrase); });
  };
  if (says({"failed to load shared library", "failed to load library"})) {
    return Reason::missing_library;
  }
  if (says({"no cuda-capable device", "invalid device", "no supported adapters", "no device"})) {
    return Reason::no_device;
  }
  return Reason::registration_failed;
}

}  // namespace

std::variant<Device, Failure> probe(const Runtime& runtime, const Step& step,
                                    const Host& /*host*/) {
  const Provider* provider = providers::find(step.name);
  if (provider == nullptr || !contains(runtime.providers, provider->ort_name)) {
    return Failure{Reason::not_in_runtime,
                   {strf("ONNX Runtime {} does not have {}", runtime.version,
                         provider != nullptr ? provider->ort_name : step.name)},
                   {std::string(provider != nullptr ? provider->install_hint : "")}};
  }
  LogCapture log;
  try {
    make_options(runtime, {&step, 1}, {});
  } catch (const Refusal& refusal) {
    auto words = log.errors;
    words.emplace_back(refusal.what());
    return Failure{reason_in(words), words};
  }
  return Device{.kind = provider->kinds.size() == 1 ? std::optional(provider->kinds.front())
                                                    : std::nullopt};
}

}  // namespace whereon::backends::ort
