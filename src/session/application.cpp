#include "session/application.hpp"

#include "core/logging.hpp"

namespace whereon::session {
namespace {

// The runtime puts the CPU behind any providers, unless it is told not to.
Settings with_whole_chain(const settings::AppOptions& app) try {
  Settings own = settings::normalise(app.settings);
  const bool has_cpu = std::ranges::any_of(own.providers, [](const ProviderChoice& choice) {
    return settings::IndexedName::parse(choice.name).name == "cpu";
  });
  if (app.forbids_the_cpu) {
    if (has_cpu || own.providers.empty()) throw NotForWhereon("it forbids the CPU, but needs it");
    own.fallback = "strict";
  } else if (!has_cpu && !own.providers.empty()) {
    own.providers.emplace_back("cpu");
  }
  return own;
} catch (const Error& error) {
  throw NotForWhereon(error.message());
}

}  // namespace

settings::Layered Application::layered(const Model& model) const {
  const Settings over = installed ? layer_over_process(*installed).settings : Settings();
  auto all = layer_over_process(overlay(overlay(with_whole_chain(options), given), over), model);
  if (!all.settings.fallback) all.settings.fallback = options.fallback;
  auto& own_threads = all.app.emplace(options).settings.intra_threads;
  if (given.intra_threads || over.intra_threads || all.settings.intra_threads != own_threads)
    own_threads.reset();
  return all;
}

void Application::expect_no_proof(const Model& model, const std::string& why) const {
  const Application without_options{{.fallback = options.fallback}, given, installed};
  if (needs_proof(without_options.layered(model).settings)) {
    throw Error(ErrorCode::config, "whereon cannot verify where this session runs", {why},
                {"use fallback lenient"});
  }
  log_new_warnings({{Level::warning, "left_to_runtime",
                     "ONNX Runtime runs this session without whereon: " + why}});
}

bool needs_proof(const Settings& settings) {
  return settings.fallback == "strict" || settings.expect_fingerprint || settings.expect_outputs;
}

}  // namespace whereon::session
