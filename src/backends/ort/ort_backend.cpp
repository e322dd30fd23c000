#include "backends/ort/ort_backend.hpp"

#include "backends/ort/engine.hpp"
#include "backends/ort/options.hpp"
#include "backends/ort/probe.hpp"
#include "backends/ort/search.hpp"
#include "os/system.hpp"

namespace whereon::backends::ort {
namespace {

// "X.Y.Z" from a "rel-X.Y.Z" with exactly three numbers.
std::optional<std::string> release_in(std::string_view build_info) {
  constexpr std::string_view kMark = "rel-";
  for (auto at = build_info.find(kMark); at != std::string_view::npos;
       at = build_info.find(kMark)) {
    build_info.remove_prefix(at + kMark.size());
    auto digits = build_info.substr(0, build_info.find_first_not_of("0123456789."));
    if (digits.ends_with('.')) digits.remove_suffix(1);
    const Names numbers = split(digits, '.');
    if (numbers.size() == 3 && !contains(numbers, "")) return std::string(digits);
  }
  return std::nullopt;
}

class OrtBackend final : public Backend {
 public:
  OrtBackend(const Runtime& runtime, std::string_view provisioning,
             const std::vector<fs::path>& plugins)
      : runtime_(runtime),
        plugins_(runtime, plugins),
        provisioning_(provisioning),
        dylib_path_(os::env("ORT_DYLIB_PATH")) {}

  const Plugins& plugins() const { return plugins_; }

  std::optional<std::vector<std::string>> plugin_providers() const override {
    return plugins_.unusable().empty() ? std::optional(plugins_.configured_names()) : std::nullopt;
  }

  RuntimeReport runtime() const override {
    return {.provisioning = provisioning_,
            .dylib_path = dylib_path_,
            .library = runtime_.path,
            .build_info = runtime_.build_info,
            .version = release_in(runtime_.build_info),
            .version_string = runtime_.version,
            .api_version = runtime_.api_version,
            .offers = plugins_.all_names()};
  }

  std::variant<Registered, Failure> probe(const Step& step, const Host& host) const override {
    return ort::probe(runtime_, plugins_, step, host);
  }

  AppliedSettings rehearse(const Tuning& tuning) const override {
    return make_options(runtime_, plugins_, {}, tuning).applied;
  }

  std::unique_ptr<Engine> load(const Attempt& attempt) const override {
    return load_engine(runtime_, plugins_, attempt);
  }

 private:
  const Runtime& runtime_;
  Plugins plugins_;
  std::string provisioning_;
  std::optional<std::string> dylib_path_;
};

}  // namespace

Opened open(const Libraries& libraries) {
  Opened opened;
  try {
    const Found found = find_runtime(libraries.runtime, opened.rejected);
    const auto backend =
        std::make_shared<OrtBackend>(*found.runtime, found.provisioning, libraries.plugins);
    for (const Failure& failure : backend->plugins().unusable()) {
      opened.diagnostics.push_back({Level::warning, "plugin_unusable", join(failure.causes, "; ")});
    }
    opened.backend = backend;
  } catch (const Error& error) {
    opened.error = error;
  }
  return opened;
}

}  // namespace whereon::backends::ort
