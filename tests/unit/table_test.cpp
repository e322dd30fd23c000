// The table that stands in for the runtime's, on the real runtime with our plugin as accelerator.
#include <onnxruntime_c_api.h>

#include <future>

#include <whereon/whereon.h>

#include "core/text.hpp"
#include "support.hpp"

namespace whereon::test {
namespace {

using Words = std::vector<std::string>;

class Table : public testing::Test {
 protected:
  using Change = std::function<void(OrtSessionOptions*)>;
  using Value = std::shared_ptr<OrtValue>;

  void SetUp() override {
    set_log_sink([this](Level level, std::string_view message) {
      if (level >= Level::warning) logged += message;
    });
    ok(api.CreateEnv(ORT_LOGGING_LEVEL_FATAL, "test", &env));
  }
  void TearDown() override {
    sessions.clear();
    api.ReleaseEnv(env);
    set_log_sink({});
  }

  std::string words_of(OrtStatus* status) const {
    const std::shared_ptr<OrtStatus> owned(status, api.ReleaseStatus);
    return status != nullptr ? api.GetErrorMessage(status) : "";
  }
  void ok(OrtStatus* status) const { ASSERT_EQ(words_of(status), ""); }

  OrtStatus* try_to_open(const Settings& settings, const Change& change, const std::string& model) {
    ort_api_base(real, settings);
    OrtSessionOptions* options = nullptr;
    ok(api.CreateSessionOptions(&options));
    if (change) change(options);
    OrtSession* session = nullptr;
    OrtStatus* status = api.CreateSession(env, model_path(model).c_str(), options, &session);
    api.ReleaseSessionOptions(options);
    if (session != nullptr) sessions.emplace_back(session, api.ReleaseSession);
    return status;
  }

  OrtSession* open(const Settings& settings, const Change& change = {},
                   const std::string& model = "relu.onnx") {
    const std::string failure = words_of(try_to_open(settings, change, model));
    if (!failure.empty()) throw std::runtime_error(failure);
    return sessions.back().get();
  }

  Report report(const Settings& settings, const Change& change = {}) {
    return report_of(*open(settings, change, "linear.onnx")).value();
  }

  Value value(const std::vector<float>& numbers, Shape shape = {}) const {
    if (shape.empty()) shape = {static_cast<std::int64_t>(numbers.size())};
    OrtAllocator* allocator = nullptr;
    OrtValue* made = nullptr;
    ok(api.GetAllocatorWithDefaultOptions(&allocator));
    ok(api.CreateTensorAsOrtValue(allocator, shape.data(), shape.size(),
                                  ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &made));
    std::ranges::copy(numbers, data_of(made));
    return {made, api.ReleaseValue};
  }

  float* data_of(OrtValue* tensor) const {
    void* data = nullptr;
    ok(api.GetTensorMutableData(tensor, &data));
    return static_cast<float*>(data);
  }

  OrtStatus* run(OrtSession* session, const Value& x, OrtValue** y,
                 const OrtRunOptions* options = nullptr) const {
    const OrtValue* input = x.get();
    return api.Run(session, options, &kInput, &input, 1, &kOutput, 1, y);
  }

  // The last of the results of relu.onnx.
  float relu_of(OrtSession* session, float last) const {
    OrtValue* y = nullptr;
    ok(run(session, value({-1, last}), &y));
    const Value owned(y, api.ReleaseValue);
    return y != nullptr ? data_of(y)[1] : -1;
  }

  // As the runtime itself says.
  std::string first_provider_of(const OrtSession* session) const {
    const OrtEpDevice* device = nullptr;
    ok(api.SessionGetEpDeviceForInputs(session, &device, 1));
    return api.EpDevice_EpName(device);
  }

  Change adding_the_plugin(const OrtApi& through) const {
    info(on_plugin);  // registers it
    return [this, &through](OrtSessionOptions* options) {
      const OrtEpDevice* const* devices = nullptr;
      std::size_t count = 0;
      ok(api.GetEpDevices(env, &devices, &count));
      while (std::string(api.EpDevice_EpName(*devices)) != "TestExecutionProvider") ++devices;
      ok(through.SessionOptionsAppendExecutionProvider_V2(options, env, devices, 1, nullptr,
                                                          nullptr, 0));
    };
  }

  const Change adding_cuda = [this](OrtSessionOptions* options) {
    OrtCUDAProviderOptionsV2* cuda = nullptr;
    ok(api.CreateCUDAProviderOptions(&cuda));
    ok(api.SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda));
    api.ReleaseCUDAProviderOptions(cuda);
  };
  static constexpr const char* kInput = "x";
  static constexpr const char* kOutput = "y";
  const Settings on_plugin{.device = "test", .plugins = {fake("test_plugin")}};
  const Settings on_tract{.backend = "tract", .tract_library = DATA_DIR "/lib/whereon/libtract.so"};
  const RuntimeReport runtime = info().runtime.value();
  const OrtApiBase& real =
      *os::Library::open(runtime.library).function<const OrtApiBase*()>("OrtGetApiBase")();
  const OrtApi& api = *ort_api_base(real).GetApi(runtime.api_version);
  OrtEnv* env = nullptr;
  std::vector<std::shared_ptr<OrtSession>> sessions;
  std::string logged;
};

TEST_F(Table, GivesTheReportOfASession) {
  OrtSession* session = open(on_plugin);
  EXPECT_EQ(first_provider_of(session), "TestExecutionProvider");
  EXPECT_EQ(relu_of(session, 2), 2);
  EXPECT_EQ(stats_of(*session).runs, 1);
  Report expected = Session::open(model_path("relu.onnx"), on_plugin).report();
  expected.runtime.value().provisioning = "application";
  EXPECT_EQ(report_of(*session).value().model.value().fingerprint,
            expected.model.value().fingerprint);
  EXPECT_EQ(ort_session_reports().size(), 1);
  sessions.clear();
  EXPECT_TRUE(ort_session_reports().empty());
}

TEST_F(Table, TheProgramsProvidersAreAChain) {
  const Report lenient = report({}, adding_cuda);
  EXPECT_EQ(lenient.accelerator_requested, "cuda,cpu");
  EXPECT_EQ(lenient.providers.at(0).failure.value().reason, Reason::not_in_runtime);
  EXPECT_EQ(report({.device = "cpu"}, adding_cuda).accelerator_requested, "cpu");

  OrtSession* session = open({}, adding_the_plugin(api));
  EXPECT_EQ(first_provider_of(session), "TestExecutionProvider");
  EXPECT_EQ(report_of(*session).value().active(), (Words{"test", "cpu"}));
  EXPECT_EQ(first_provider_of(open({.device = "cpu"}, adding_the_plugin(api))),
            "CPUExecutionProvider");
}

TEST_F(Table, AFailureIsAStatusWithCauseAndHint) {
  OrtStatus* status = try_to_open({.device = "cuda", .fallback = "strict"}, {}, "relu.onnx");
  EXPECT_EQ(api.GetErrorCode(status), ORT_EP_FAIL);
  const std::string words = words_of(status);
  EXPECT_TRUE(mentions(words, "cause: ") && mentions(words, "hint: ")) << words;
  whereon_error* error = whereon_ort_last_error();
  EXPECT_EQ(whereon_error_text(error), words);
  whereon_error_free(error);

  status = try_to_open({}, {}, "missing.onnx");
  EXPECT_EQ(api.GetErrorCode(status), ORT_NO_SUCHFILE);
  api.ReleaseStatus(status);

  ASSERT_EQ(whereon_ort_api_base(&real, R"({"devise": "cpu"})")->GetApi(20), &api);
  OrtSession* session = nullptr;
  EXPECT_PRED2(mentions,
               words_of(api.CreateSession(env, model_path("relu.onnx").c_str(), nullptr, &session)),
               "did you mean 'device'");
}

TEST_F(Table, FallsBackAfterAFailedRun) {
  OrtSession* session = open(on_plugin);
  const Variable fault("PLUGIN_FAULT", "run");
  EXPECT_EQ(relu_of(session, 2), 2);
  EXPECT_EQ(first_provider_of(session), "CPUExecutionProvider");
  EXPECT_EQ(report_of(*session).value().providers.at(0).failure.value().reason, Reason::run_failed);
  EXPECT_EQ(stats_of(*session).moves, 1);
}

TEST_F(Table, OptionsWinOverThePolicyAndLoseToSettings) {
  const Change change = [&](OrtSessionOptions* options) {
    ok(api.SetIntraOpNumThreads(options, 5));
    adding_cuda(options);  // what follows must reach the copy without providers
    ok(api.DisableCpuMemArena(options));
    ok(api.DisableMemPattern(options));
    ok(api.SetSessionGraphOptimizationLevel(options, ORT_ENABLE_BASIC));
    ok(api.AddSessionConfigEntry(options, "session.disable_prepacking", "1"));
  };
  const Report own = report({}, change);
  EXPECT_EQ(own.settings.intra_threads, 5);
  EXPECT_EQ(own.settings.cpu_arena, false);
  EXPECT_EQ(own.settings.memory_pattern, false);
  const Settings same{.opt_level = "basic",
                      .session_options = {{"session.disable_prepacking", "1"}}};
  EXPECT_EQ(own.model.value().fingerprint, report(same).model.value().fingerprint);
  EXPECT_NE(own.model.value().fingerprint, report({}).model.value().fingerprint);
  EXPECT_EQ(report({.intra_threads = 3}, change).settings.intra_threads, 3);
  const Change for_one = [&](OrtSessionOptions* options) {
    ok(api.AddSessionConfigEntry(options, "whereon.settings", R"({"intra_threads": 4})"));
  };
  EXPECT_EQ(report({.intra_threads = 3}, for_one).settings.intra_threads, 4);
}

// pytest also runs this on the oldest runtimes.
TEST_F(Table, OnAnyVersion) {
  const Report own = report({}, [&](OrtSessionOptions* options) {
    ok(api.SetSessionGraphOptimizationLevel(options, ORT_ENABLE_EXTENDED));
  });
  EXPECT_EQ(own.settings.opt_level, "extended");
  EXPECT_NE(own.model.value().fingerprint, "");
  EXPECT_EQ(relu_of(open({}), 2), 2);
#ifdef WITH_TRACT
  EXPECT_EQ(relu_of(open(overlay(on_tract, {.fallback = "strict"})), 2), 2);
#endif
}

TEST_F(Table, WhatItCannotServeIsLeftToTheRuntimeOrRefused) {
  const Change selecting = [&](OrtSessionOptions* options) {
    ok(api.SessionOptionsSetEpSelectionPolicy(options,
                                              OrtExecutionProviderDevicePolicy_PREFER_GPU));
  };
  for (const Change& change : {selecting, adding_the_plugin(*real.GetApi(runtime.api_version))}) {
    logged.clear();
    OrtSession* session = open({}, change);
    EXPECT_EQ(first_provider_of(session), "TestExecutionProvider");
    EXPECT_FALSE(report_of(*session));
    EXPECT_PRED2(mentions, logged, "without whereon");
    EXPECT_EQ(relu_of(session, 2), 2);
    EXPECT_EQ(stats_of(*session).runs, 1);
    EXPECT_PRED2(mentions, words_of(try_to_open({.fallback = "strict"}, change, "relu.onnx")),
                 "cannot verify");
  }
  EXPECT_EQ(first_provider_of(open({.device = "cpu"}, selecting)), "CPUExecutionProvider");
  const Change preferring_the_cpu = [&](OrtSessionOptions* options) {
    ok(api.SessionOptionsSetEpSelectionPolicy(options,
                                              OrtExecutionProviderDevicePolicy_PREFER_CPU));
  };
  EXPECT_EQ(report({}, preferring_the_cpu).accelerator_requested, "cpu");
}

TEST_F(Table, HeedsAFunctionThatIsNewerThanItsHeader) {
  constexpr std::size_t kGetExecutionMode = 420;
  constexpr std::size_t kSetSourceModelBuffer = 424;
  const auto* entries = reinterpret_cast<void* const*>(&api);
  ExecutionMode mode = ORT_SEQUENTIAL;
  EXPECT_TRUE(report_of(*open({}, [&](OrtSessionOptions* options) {
    ok(api.SetSessionExecutionMode(options, ORT_PARALLEL));
    using Get = OrtStatus* (*)(const OrtSessionOptions*, ExecutionMode*);
    ok(reinterpret_cast<Get>(entries[kGetExecutionMode])(options, &mode));
  })));
  EXPECT_EQ(mode, ORT_PARALLEL);
  if (runtime.version_string < "1.29") return;
  EXPECT_FALSE(report_of(*open({}, [&](OrtSessionOptions* options) {
    using Set = OrtStatus* (*)(OrtSessionOptions*, const void*, std::size_t);
    ok(reinterpret_cast<Set>(entries[kSetSourceModelBuffer])(options, "model", 5));
  })));
}

TEST_F(Table, TheCacheServesUnlessTheOptionsChangeTheModel) {
  const Scratch folder;
  const Settings cached{.cache = "write", .cache_dir = folder.path};
  const ModelReport plain = report(cached).model.value();
  EXPECT_EQ(report(cached).model.value().cache.status, "hit");

  const ModelReport sized = report(cached, [&](OrtSessionOptions* options) {
                              ok(api.AddFreeDimensionOverrideByName(options, "batch", 7));
                            }).model.value();
  EXPECT_NE(sized.cache.status, "hit");
  EXPECT_EQ(sized.influences, (Entries{{"free_dimensions", "1 7 "}}));

  std::array<float, 12> numbers{};
  const Shape shape{4, 3};
  OrtAllocator* allocator = nullptr;
  OrtValue* weights = nullptr;
  ok(api.GetAllocatorWithDefaultOptions(&allocator));
  ok(api.CreateTensorWithDataAsOrtValue(allocator->Info(allocator), numbers.data(), sizeof numbers,
                                        shape.data(), 2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                        &weights));
  const Change replacing = [&](OrtSessionOptions* options) {
    ok(api.AddInitializer(options, "w", weights));
  };
  const ModelReport replaced = report(cached, replacing).model.value();
  EXPECT_NE(replaced.cache.status, "hit");
  EXPECT_EQ(replaced.fingerprint, "");
  EXPECT_PRED2(
      mentions,
      words_of(try_to_open({.expect_fingerprint = plain.fingerprint}, replacing, "linear.onnx")),
      "replace weights");
  sessions.clear();
  api.ReleaseValue(weights);
}

#ifdef WITH_TRACT
TEST_F(Table, AnotherBackendServesUntilOnlyTheRuntimeCan) {
  OrtSession* session = open(on_tract);
  OrtValue* kept = nullptr;
  ok(run(session, value({-1, 2}), &kept));
  const Value buffer = value({9, 9});
  OrtValue* y = buffer.get();
  ok(run(session, value({3, -4}), &y));
  EXPECT_EQ(std::vector(data_of(y), data_of(y) + 2), (std::vector<float>{3, 0}));

  y = nullptr;
  OrtStatus* status = run(session, value({1, 2}, {1, 2}), &y);
  EXPECT_EQ(api.GetErrorCode(status), ORT_INVALID_ARGUMENT);
  EXPECT_PRED2(mentions, words_of(status), "Invalid rank");
  OrtRunOptions* stopped = nullptr;
  ok(api.CreateRunOptions(&stopped));
  ok(api.RunOptionsSetTerminate(stopped));
  EXPECT_PRED2(mentions, words_of(run(session, value({1}), &y, stopped)), "terminate flag");
  api.ReleaseRunOptions(stopped);
  EXPECT_EQ(y, nullptr);
  EXPECT_EQ(stats_of(*session).errors,
            (std::map<std::string, std::uint64_t>{{"cancelled", 1}, {"input", 1}}));
  EXPECT_EQ(report_of(*session).value().backend, "tract");

  OrtIoBinding* binding = nullptr;
  ok(api.CreateIoBinding(session, &binding));
  EXPECT_EQ(report_of(*session).value().backend, "ort");
  api.ReleaseIoBinding(binding);
  sessions.clear();
  EXPECT_EQ(data_of(kept)[1], 2);
  api.ReleaseValue(kept);
}
#endif

TEST_F(Table, RunsThatNobodyWaitsForNeedNoSpareThread) {
  OrtSession* session = open({.intra_threads = 1});
  const Value x = value({-1, 2});
  const OrtValue* input = x.get();
  std::array<OrtValue*, 20> outputs{};
  std::array<std::promise<std::size_t>, 20> done;
  const RunAsyncCallbackFn note = [](void* promise, OrtValue**, std::size_t count, OrtStatus*) {
    static_cast<std::promise<std::size_t>*>(promise)->set_value(count);
  };
  for (std::size_t i = 0; i < outputs.size(); ++i)
    ok(api.RunAsync(session, nullptr, &kInput, &input, 1, &kOutput, 1, &outputs[i], note,
                    &done[i]));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    ASSERT_EQ(done[i].get_future().get(), 1);
    EXPECT_EQ(data_of(outputs[i])[1], 2);
    api.ReleaseValue(outputs[i]);
  }
  EXPECT_EQ(stats_of(*session).runs, outputs.size());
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
