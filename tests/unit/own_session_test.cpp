// The application's own sessions and options, on the real runtime with our plugin as accelerator.
#include <onnxruntime_c_api.h>

#include <whereon/whereon.h>

#include "support.hpp"

namespace whereon::test {
namespace {

class Own : public testing::Test {
 protected:
  using Change = std::function<void(OrtSessionOptions*)>;

  static void ok(OrtStatus* status) { ASSERT_EQ(status, nullptr); }

  OrtSessionOptions* options_with(const Change& change) const {
    OrtSessionOptions* options = nullptr;
    ok(api.CreateSessionOptions(&options));
    if (change) change(options);
    return options;
  }

  OwnSession open(const Settings& settings, const Change& change = {},
                  const std::string& model = "linear.onnx") {
    OwnSession own =
        open_own_session(base, model_path(model), {[&] { return options_with(change); }}, settings);
    sessions.emplace_back(own.session, api.ReleaseSession);
    return own;
  }

  Report registered(const Settings& settings, const Change& change = {}) {
    given.reset(options_with(change), api.ReleaseSessionOptions);
    return register_providers(base, given.get(), settings);
  }

  // As the runtime itself says.
  std::string first_provider_of(const OrtSession* session) const {
    const OrtEpDevice* device = nullptr;
    ok(api.SessionGetEpDeviceForInputs(session, &device, 1));
    return api.EpDevice_EpName(device);
  }

  OrtEnv* environment() const {
    OrtEnv* env = nullptr;
    ok(api.CreateEnv(ORT_LOGGING_LEVEL_ERROR, "test", &env));
    return env;
  }

  Change adding_the_plugin() const {
    info(on_plugin);  // registers it
    return [this](OrtSessionOptions* options) {
      const OrtEpDevice* const* devices = nullptr;
      std::size_t count = 0;
      ok(api.GetEpDevices(environment(), &devices, &count));
      while (std::string(api.EpDevice_EpName(*devices)) != "TestExecutionProvider") ++devices;
      ok(api.SessionOptionsAppendExecutionProvider_V2(options, environment(), devices, 1, nullptr,
                                                      nullptr, 0));
    };
  }

  const Change preferring_a_gpu = [this](OrtSessionOptions* options) {
    ok(api.SessionOptionsSetEpSelectionPolicy(options,
                                              OrtExecutionProviderDevicePolicy_PREFER_GPU));
  };
  const Settings on_plugin{.device = "test", .plugins = {fake("test_plugin")}};
  const OrtApiBase& base = *os::Library::open(info().runtime.value().library)
                                .function<const OrtApiBase*()>("OrtGetApiBase")();
  const OrtApi& api = *base.GetApi(info().runtime.value().api_version);
  std::vector<std::shared_ptr<OrtSession>> sessions;
  std::shared_ptr<OrtSessionOptions> given;
};

std::vector<std::string> warnings_in(const Report& report) {
  std::vector<std::string> codes;
  for (const Diagnostic& each : report.diagnostics) {
    if (each.level == Level::warning) codes.push_back(each.code);
  }
  return codes;
}

using Words = std::vector<std::string>;

TEST_F(Own, HasTheReportOfASession) {
  const auto [session, report] = open(on_plugin, {}, "relu.onnx");
  EXPECT_EQ(first_provider_of(session), "TestExecutionProvider");
  Report expected = Session::open(model_path("relu.onnx"), on_plugin).report();
  expected.runtime.value().provisioning = "application";
  EXPECT_EQ(report.to_json(), expected.to_json());
}

TEST_F(Own, FollowsAProfileButForItsBatching) {
  const Scratch folder;
  const Settings settings{.cache_dir = folder.path};
  store_profile(model_path("linear.onnx"), {"latency", {.opt_level = "basic", .batching = "split"}},
                settings);
  const ModelReport model = open(settings).report.model.value();
  EXPECT_EQ(model.profile.value().settings, (Entries{{"opt_level", "basic"}}));
  EXPECT_TRUE(model.influences.empty());
}

TEST_F(Own, FallsBackOnFreshOptionsAndReleasesTheRest) {
  const Variable fault("PLUGIN_FAULT", "create");
  int live = 0;
  const SessionMaker maker{
      [&] { return ++live, options_with({}); },
      [&](OrtSessionOptions* options) { --live, api.ReleaseSessionOptions(options); }};
  const fs::path model = model_path("relu.onnx");
  EXPECT_TRUE(fails(ErrorCode::unavailable, "use providers=test,cpu",
                    [&] { open_own_session(base, model, maker, on_plugin); }));
  const auto [session, report] =
      open_own_session(base, model, maker, overlay(on_plugin, {.fallback = "lenient"}));
  EXPECT_EQ(report.providers.at(0).failure.value().reason, Reason::load_failed);
  EXPECT_EQ(first_provider_of(session), "CPUExecutionProvider");
  EXPECT_EQ(live, 0);
  api.ReleaseSession(session);
}

TEST_F(Own, OptionsWinOverThePolicyAndLoseToSettings) {
  const Change change = [&](OrtSessionOptions* options) {
    ok(api.SetIntraOpNumThreads(options, 5));
    ok(api.DisableCpuMemArena(options));
    ok(api.SetSessionGraphOptimizationLevel(options, ORT_ENABLE_BASIC));
    ok(api.AddSessionConfigEntry(options, "session.disable_prepacking", "1"));
  };
  const Report report = open({}, change).report;
  EXPECT_EQ(report.settings.intra_threads, 5);
  EXPECT_EQ(report.settings.cpu_arena, false);
  const Settings same{.opt_level = "basic",
                      .session_options = {{"session.disable_prepacking", "1"}}};
  EXPECT_EQ(report.model.value().fingerprint, open(same).report.model.value().fingerprint);
  EXPECT_NE(report.model.value().fingerprint, open({}).report.model.value().fingerprint);
  EXPECT_EQ(open({.intra_threads = 3}, change).report.settings.intra_threads, 3);
}

// pytest also runs this on the oldest runtimes.
TEST_F(Own, EachLevelIsReadFromTheOptions) {
  const std::map<GraphOptimizationLevel, std::optional<std::string>> levels{
      {ORT_DISABLE_ALL, "none"}, {ORT_ENABLE_EXTENDED, "extended"}, {ORT_ENABLE_ALL, std::nullopt}};
  for (const auto& each : levels) {
    const Report report = open({}, [&](OrtSessionOptions* options) {
                            ok(api.SetSessionGraphOptimizationLevel(options, each.first));
                            ok(api.SetIntraOpNumThreads(options, 3));
                          }).report;
    EXPECT_EQ(report.settings.opt_level, each.second);
    EXPECT_EQ(report.settings.intra_threads, 3);
    EXPECT_NE(report.model.value().fingerprint, "");
  }
  EXPECT_EQ(registered({}).active(), Words{"cpu"});
}

TEST_F(Own, ASelectionPolicyChoosesNothing) {
  info(on_plugin);
  EXPECT_EQ(first_provider_of(open({.device = "cpu"}, preferring_a_gpu, "relu.onnx").session),
            "CPUExecutionProvider");
  const auto provider_on = [&](const OrtSessionOptions* options) {
    OrtSession* session = nullptr;
    ok(api.CreateSession(environment(), model_path("relu.onnx").c_str(), options, &session));
    return first_provider_of(sessions.emplace_back(session, api.ReleaseSession).get());
  };
  EXPECT_EQ(registered({.device = "cpu"}, preferring_a_gpu).active(), Words{"cpu"});
  EXPECT_EQ(provider_on(given.get()), "CPUExecutionProvider");
  preferring_a_gpu(given.get());
  EXPECT_EQ(provider_on(given.get()), "TestExecutionProvider");
}

TEST_F(Own, AProviderOnTheOptionsIsRefusedOrReported) {
  EXPECT_TRUE(
      fails(ErrorCode::config, "already have test", [&] { open({}, adding_the_plugin()); }));
  const Report report = registered({.device = "cpu"}, adding_the_plugin());
  EXPECT_EQ(report.active(), (Words{"test", "cpu"}));
  EXPECT_EQ(warnings_in(report), Words{"provider_on_options"});
}

TEST_F(Own, TheCacheServesUnlessTheOptionsChangeTheModel) {
  const Scratch folder;
  const Settings cached{.cache = "write", .cache_dir = folder.path};
  const ModelReport plain = open(cached).report.model.value();
  EXPECT_EQ(open(cached).report.model.value().cache.status, "hit");

  const ModelReport sized = open(cached, [&](OrtSessionOptions* options) {
                              ok(api.AddFreeDimensionOverrideByName(options, "batch", 7));
                            }).report.model.value();
  EXPECT_NE(sized.cache.status, "hit");
  EXPECT_FALSE(sized.fingerprint.empty() || sized.fingerprint == plain.fingerprint);

  std::array<float, 12> weights{};
  const Shape shape{4, 3};
  OrtMemoryInfo* memory = nullptr;
  OrtValue* value = nullptr;
  ok(api.CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
  ok(api.CreateTensorWithDataAsOrtValue(memory, weights.data(), sizeof weights, shape.data(), 2,
                                        ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
  const Change replacing = [&](OrtSessionOptions* options) {
    ok(api.AddInitializer(options, "w", value));
  };
  const ModelReport replaced = open(cached, replacing).report.model.value();
  EXPECT_NE(replaced.cache.status, "hit");
  EXPECT_EQ(replaced.fingerprint, "");
  EXPECT_TRUE(fails(ErrorCode::mismatch, "replace weights",
                    [&] { open({.expect_fingerprint = plain.fingerprint}, replacing); }));
  sessions.clear();
  api.ReleaseValue(value);
  api.ReleaseMemoryInfo(memory);
}

TEST_F(Own, NoOtherBackendCanServe) {
  EXPECT_TRUE(
      fails(ErrorCode::unavailable, "cannot make a session", [&] { open({.backend = "tract"}); }));
  const Report report = open({.backend = "tract", .fallback = "lenient"}).report;
  EXPECT_EQ(report.backend, "ort");
  EXPECT_EQ(warnings_in(report), Words{"backend_left"});
}

TEST_F(Own, OptionsAloneTakeEachSettingOrSayWhyNot) {
  Settings settings{.intra_threads = 3};
  settings.cpu_arena = false;
  EXPECT_EQ(registered(settings).runtime.value().provisioning, "application");
  const AppliedSettings found = register_providers(base, given.get()).settings;  // reads them back
  EXPECT_EQ(found.intra_threads, 3);
  EXPECT_EQ(found.cpu_arena, false);
  EXPECT_EQ(warnings_in(registered({.precision = "fp16"})), Words{"setting_ignored"});
  const std::string fingerprint = open({}).report.model.value().fingerprint;
  EXPECT_TRUE(fails(ErrorCode::config, "open_own_session",
                    [&] { registered({.expect_fingerprint = fingerprint}); }));
}

TEST_F(Own, InC) {
  whereon_session_maker maker{};
  maker.context = const_cast<OrtApi*>(&api);
  OrtSession* session = nullptr;
  char* json = nullptr;
  const auto bytes = bytes_of(model_path("relu.onnx"));
  const auto open_bytes = [&] {
    return whereon_open_own_session_bytes(&base, bytes.data(), bytes.size(), &maker,
                                          on_plugin.to_json().c_str(), &session, &json);
  };
  whereon_error* error = open_bytes();
  EXPECT_STREQ(whereon_error_text(error), "make_options is NULL");
  whereon_error_free(error);
  maker.make_options = [](void* context) {
    OrtSessionOptions* options = nullptr;
    ok(static_cast<OrtApi*>(context)->CreateSessionOptions(&options));
    return options;
  };
  ASSERT_EQ(open_bytes(), nullptr);
  EXPECT_EQ(Report::from_json(json).model.value().placement.value().at(0).provider, "test");
  EXPECT_EQ(first_provider_of(session), "TestExecutionProvider");
  whereon_json_free(json);
  api.ReleaseSession(session);
}

TEST(Embedding, TheEnvironmentCanBeIgnored) {
  const Variable threads("WHEREON_INTRA_THREADS", "7");
  EXPECT_EQ(plan().tuning.intra_threads, 7);
  const Variable file("WHEREON_CONFIG", "missing.toml");
  EXPECT_EQ(layered_settings({.ignore_environment = true}).intra_threads, std::nullopt);
}

TEST(Embedding, HintsNameNeitherFlagsNorPip) {
  const std::string said = info({.providers = {"cuda", "qnn", "coreml"}}).to_json() +
                           info({.backend = "tract", .tract_library = "missing"}).to_json();
  EXPECT_NE(said.find("use a build of ONNX Runtime that has CUDA"), std::string::npos);
  EXPECT_EQ(said.find(" --"), std::string::npos);
  EXPECT_EQ(said.find("pip "), std::string::npos);
}

}  // namespace
}  // namespace whereon::test
