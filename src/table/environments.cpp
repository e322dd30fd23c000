// A process has one OrtEnv, which whereon keeps for good once it has opened a session. So what the
// program puts into it may outlive the program's own last release.
#include <set>

#include "backends/ort/runtime_log.hpp"
#include "os/lifetime.hpp"
#include "table/sessions.hpp"

namespace whereon::table {
namespace {

struct Logger {
  OrtLoggingFunction function;
  void* context;
};

struct Environment {
  /// The program's references.
  int references = 0;
  /// Null while the program has none.
  std::atomic<const Logger*> logger{nullptr};
  std::vector<std::unique_ptr<Logger>> loggers;
  std::set<std::pair<std::string, fs::path>> plugins;
};

void ORT_API_CALL relay_log(void* environment, OrtLoggingLevel level, const char* category,
                            const char* id, const char* location, const char* message) {
  const Logger* logger = static_cast<Environment*>(environment)->logger;
  ort::forward_log(nullptr, level, category, id, location, message);
  if (logger != nullptr) logger->function(logger->context, level, category, id, location, message);
}

// `make` creates the environment, with `relay_log` if the program has a logger.
template <class Make>
OrtStatus* create(const Table& table, Environment& environment, Logger logger, bool has_pool,
                  const Make& make) {
  const std::scoped_lock lock(os::mutex_of_this_process());
  if (environment.references == 0) {
    environment.logger =
        logger.function == nullptr
            ? nullptr
            : environment.loggers.emplace_back(std::make_unique<Logger>(logger)).get();
    if (!has_pool) start_shared_threads_if_asked(table);
  }
  OrtStatus* status = make(logger.function != nullptr ? relay_log : nullptr);
  environment.references += status == nullptr ? 1 : 0;
  return status;
}

void hook_creation(Table& table, Environment& kept) {
  const OrtApi& real = table.real();
  table.hook<&OrtApi::CreateEnv>([&](auto... all) {
    return create(table, kept, {}, false, [&](auto) { return real.CreateEnv(all...); });
  });
  table.hook<&OrtApi::CreateEnvWithGlobalThreadPools>([&](auto... all) {
    return create(table, kept, {}, true,
                  [&](auto) { return real.CreateEnvWithGlobalThreadPools(all...); });
  });
  table.hook<&OrtApi::CreateEnvWithCustomLogger>([&](auto function, void* context, auto... rest) {
    return create(table, kept, {function, context}, false, [&](auto relay) {
      return real.CreateEnvWithCustomLogger(relay, &kept, rest...);
    });
  });
  table.hook<&OrtApi::CreateEnvWithCustomLoggerAndGlobalThreadPools>(
      [&](auto function, void* context, auto... rest) {
        return create(table, kept, {function, context}, true, [&](auto relay) {
          return real.CreateEnvWithCustomLoggerAndGlobalThreadPools(relay, &kept, rest...);
        });
      });
  table.hook<&OrtApi::CreateEnvWithOptions>([&](const OrtEnvCreationOptions* given, OrtEnv** out) {
    if (given == nullptr) return real.CreateEnvWithOptions(given, out);
    OrtEnvCreationOptions options = *given;
    options.version = std::min<std::uint32_t>(options.version, ORT_API_VERSION);
    return create(table, kept, {given->custom_logging_function, given->custom_logging_param},
                  given->threading_options != nullptr, [&](auto relay) {
                    options.custom_logging_function = relay;
                    options.custom_logging_param = &kept;
                    return real.CreateEnvWithOptions(relay != nullptr ? &options : given, out);
                  });
  });
}

}  // namespace

void hook_environments(Table& table) {
  const OrtApi& real = table.real();
  Environment& kept = *new Environment;
  hook_creation(table, kept);
  table.hook<&OrtApi::ReleaseEnv>([&](OrtEnv* env) {
    const std::scoped_lock lock(os::mutex_of_this_process());
    real.ReleaseEnv(env);
    if (env != nullptr && kept.references > 0) --kept.references;
    if (kept.references == 0) kept.logger = nullptr;
  });

  // whereon remembers a plugin's devices, so a plugin stays, and may be registered again.
  table.hook<&OrtApi::RegisterExecutionProviderLibrary>(
      [&](OrtEnv* env, const char* name, const ORTCHAR_T* path) -> OrtStatus* {
        const std::scoped_lock lock(os::mutex_of_this_process());
        if (name == nullptr || path == nullptr || !kept.plugins.contains({name, path})) {
          if (OrtStatus* failure = real.RegisterExecutionProviderLibrary(env, name, path))
            return failure;
        }
        start_runtime_of(table);
        kept.plugins.emplace(name, path);
        table.has_plugin = true;
        return nullptr;
      });
  table.hook<&OrtApi::UnregisterExecutionProviderLibrary>([&](OrtEnv* env, const char* name) {
    const std::scoped_lock lock(os::mutex_of_this_process());
    const bool stays = name != nullptr && std::ranges::any_of(kept.plugins, [&](const auto& each) {
                         return each.first == name;
                       });
    return stays ? nullptr : real.UnregisterExecutionProviderLibrary(env, name);
  });
}

}  // namespace whereon::table
