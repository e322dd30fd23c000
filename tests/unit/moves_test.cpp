// When a session leaves an accelerator that fails in a run, on the recording runtime.
#include <cmath>
#include <thread>

#include "recording.hpp"

namespace whereon::test {
namespace {

using Strings = std::vector<std::string>;

class Moves : public OnRecordingRuntime {
 protected:
  static Settings on_fake(Settings settings) {
    settings.ort_library = recording_runtime();
    return settings;
  }
  static Session open(const Settings& settings, const std::string& model = "hub") {
    return Session::open(model_path(model), on_fake(settings));
  }

  static int loads_in(const fs::path& log) {
    int loads = 0;
    std::ifstream calls(log);
    for (std::string line; std::getline(calls, line);)
      loads += line.starts_with("CreateSession ") ? 1 : 0;
    return loads;
  }

  const Tensors inputs{{"x", {std::vector<float>{1, 1, 1, 1}, {1, 4}}}};
};

TEST_F(Moves, AFailedFirstRunIsRepeatedWithFp32AndEverySettingKept) {
  const Session session =
      open({.providers = {"cuda", "cpu"}, .intra_threads = 1, .cpu_arena = false});
  const Report before = session.report();
  EXPECT_EQ(before.model.value().precision, "fp16");
  const Variable fail("FAKE_FAIL", "run:CUDA");
  EXPECT_FLOAT_EQ(session.run(inputs)["y"].values<float>()[0], 18.0F / 7);
  const Report after = session.report();
  EXPECT_EQ(after.active(), Strings{"cpu"});
  EXPECT_EQ(after.providers.at(0).failure.value().reason, Reason::run_failed);
  EXPECT_EQ(after.model.value().precision, "fp32");
  EXPECT_NE(after.model.value().fingerprint, before.model.value().fingerprint);
  EXPECT_EQ(after.settings.cpu_arena, false);
  EXPECT_EQ(after.settings.intra_threads, 1);
  const Stats stats = session.stats();
  EXPECT_EQ(std::tuple(stats.runs, stats.moves, stats.errors.size()), std::tuple(1, 1, 0));
}

TEST_F(Moves, ThreadsThatRunWhileTheSessionClosesAreAllCounted) {
  const Session session = open({.device = "cuda", .fallback = "lenient"});
  std::atomic<std::uint64_t> results = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      EXPECT_TRUE(fails(ErrorCode::config, "closed", [&] {
        for (;; ++results) session.run(inputs);
      }));
    });
  }
  while (results < 100) std::this_thread::yield();
  session.close();
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(session.stats().runs, results);
  EXPECT_EQ(session.stats().in_flight, 0);
  EXPECT_EQ(session.report().active().front(), "cuda");
}

TEST_F(Moves, AfterAResultOnlyALenientSessionMoves) {
  const Session strict = open({.providers = {"cuda", "cpu"}});
  const Session lenient = open({.device = "cuda", .fallback = "lenient"});
  strict.run(inputs);
  lenient.run(inputs);
  const Variable fail("FAKE_FAIL", "run:CUDA");
  EXPECT_TRUE(fails(ErrorCode::inference, "told to fail", [&] { strict.run(inputs); }));
  EXPECT_EQ(strict.report().accelerator_registered(), "cuda");
  lenient.run(inputs);
  EXPECT_EQ(lenient.report().accelerator_registered(), "cpu");
}

TEST_F(Moves, NeverUnderAnExpectedFingerprint) {
  Settings settings{.device = "cuda", .fallback = "lenient"};
  settings.expect_fingerprint = open(settings).report().model.value().fingerprint;
  const Session session = open(settings);
  const Variable fail("FAKE_FAIL", "run:CUDA");
  EXPECT_TRUE(fails(ErrorCode::inference, "told to fail", [&] { session.run(inputs); }));
  EXPECT_EQ(session.report().accelerator_registered(), "cuda");
}

TEST_F(Moves, NotForBadInput) {
  const Session pair = open({.providers = {"cuda", "cpu"}}, "pair.onnx");
  EXPECT_TRUE(fails(ErrorCode::inference, "broadcast",
                    [&] { pair.run({{"a", floats({1, 2})}, {"b", floats({1, 2, 3})}}); }));
  EXPECT_EQ(pair.report().accelerator_registered(), "cuda");
  const Session lookup = open({.providers = {"cuda", "cpu"}}, "lookup.onnx");
  EXPECT_THROW(lookup.run({{"index", {std::vector<std::int64_t>{99}, {1}}}}), Error);
  EXPECT_EQ(lookup.report().accelerator_registered(), "cuda");
}

TEST_F(Moves, OnlyTheProviderThatFailsIsLeft) {
  const Session session = open({.providers = {"tensorrt", "cuda", "cpu"}});
  const Variable fail("FAKE_FAIL", "run:CUDA");
  session.run(inputs);
  EXPECT_EQ(session.report().active(), (Strings{"tensorrt", "cpu"}));
}

TEST_F(Moves, AModelGivenAsBytesMovesAfterTheBytesAreGone) {
  const Session session = Session::open(ModelBytes{bytes_of(model_path("linear.onnx"))},
                                        on_fake({.providers = {"cuda", "cpu"}}));
  const Variable fail("FAKE_FAIL", "run:CUDA");
  std::vector<float> y(3);
  Tensors outputs{{"y", Tensor::borrow(std::span(y), {1, 3})}};
  session.run_into(inputs, outputs);
  EXPECT_FLOAT_EQ(y[0], 18.0F / 7);
  EXPECT_EQ(session.report().accelerator_registered(), "cpu");
}

TEST_F(Moves, NotToAFileThatWasReplaced) {
  const Scratch folder;
  fs::copy(model_path("linear.onnx"), folder.path / "m.onnx");
  const Session session = Session::open(folder.path, on_fake({.providers = {"cuda", "cpu"}}));
  fs::copy(model_path("relu.onnx"), folder.path / "m.onnx", fs::copy_options::overwrite_existing);
  const Variable fail("FAKE_FAIL", "run:CUDA");
  EXPECT_TRUE(
      fails(ErrorCode::inference, "changed while it was in use", [&] { session.run(inputs); }));
}

TEST_F(Moves, OnceWhileManyThreadsRun) {
  const Scratch folder;
  const Session session = open({.providers = {"cuda", "cpu"}}, "linear.onnx");
  const Variable fail("FAKE_FAIL", "run:CUDA");
  const Variable log("FAKE_LOG", folder.path / "calls");
  {
    std::vector<std::jthread> threads(8);
    for (auto& thread : threads) {
      thread = std::jthread(
          [&] { EXPECT_FLOAT_EQ(session.run(inputs)[0].values<float>()[0], 18.0F / 7); });
    }
  }
  EXPECT_EQ(loads_in(folder.path / "calls"), 1);
}

TEST_F(Moves, ABadRequestLoadsNothing) {
  const Scratch folder;
  const Session pair = open({.device = "cuda", .fallback = "lenient"}, "pair.onnx");
  const Variable log("FAKE_LOG", folder.path / "calls");
  EXPECT_THROW(pair.run({{"a", floats({1, 2})}, {"b", floats({1, 2, 3})}}), Error);
  EXPECT_EQ(loads_in(folder.path / "calls"), 0);
}

TEST_F(Moves, OneWhoseWordsAreUnknownLoadsOnceAndARealFaultStillMoves) {
  const Scratch folder;
  const Session pair = open({.device = "cuda", .fallback = "lenient"}, "pair.onnx");
  const Variable fail("FAKE_FAIL", "run:CUDA");
  const Variable log("FAKE_LOG", folder.path / "calls");
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(fails(ErrorCode::inference, "on the CPU too",
                      [&] { pair.run({{"a", floats({1, 2})}, {"b", floats({1, 2, 3})}}); }));
  }
  EXPECT_EQ(loads_in(folder.path / "calls"), 1);
  EXPECT_EQ(pair.report().accelerator_registered(), "cuda");
  pair.run({{"a", floats({1, 2})}, {"b", floats({1, 2})}});
  EXPECT_EQ(pair.report().accelerator_registered(), "cpu");
}

TEST_F(Moves, ABatchThatIsTooLargeFailsAlone) {
  const Session session = open({.device = "cuda", .fallback = "lenient"});
  for (const char* words : {"CUDA failure 2: out of memory", "CUBLAS_STATUS_ALLOC_FAILED",
                            "Failed to allocate memory for requested buffer of size 9"}) {
    const Variable fail("FAKE_FAIL", "run:CUDA");
    const Variable said("FAKE_WORDS", words);
    EXPECT_TRUE(fails(ErrorCode::inference, "not enough memory", [&] { session.run(inputs); }));
  }
  session.run(inputs);
  EXPECT_EQ(session.report().accelerator_registered(), "cuda");
}

TEST_F(Moves, FromAnFp16FileOfWhereonsChoiceWhereItOverflows) {
  for (const float large : {6e4F, 1e5F}) {  // only the first fits fp16, and its sums do not
    const Tensors beyond{{"x", {std::vector<float>(4, large), {1, 4}}}};
    const Session lenient = open({.device = "cuda", .fallback = "lenient"});
    const Session strict = open({.device = "cuda"});
    lenient.run(inputs);
    strict.run(inputs);
    EXPECT_EQ(lenient.report().model.value().precision, "fp16");
    EXPECT_NEAR(lenient.run(beyond)["y"].values<float>()[0] / large, 18.0F / 7, 1e-5);
    EXPECT_EQ(lenient.report().model.value().precision, "fp32");
    EXPECT_EQ(lenient.report().accelerator_registered(), "cuda");
    EXPECT_TRUE(fails(ErrorCode::inference, "fp32", [&] { strict.run(beyond); }));
    const Session asked = open({.device = "cuda", .precision = "fp16"});
    EXPECT_FALSE(std::isfinite(asked.run(beyond)["y"].values<float>()[0]));
  }
}

TEST_F(Moves, EnginesAreStoredAfterTheModelsBytesAreGone) {
  const Scratch folder;
  const Variable engines("FAKE_ENGINES", "run");
  const auto status = [&] {
    auto bytes = bytes_of(model_path("linear.onnx"));
    const Session session =
        Session::open(ModelBytes{bytes}, on_fake({.device = "tensorrt", .cache_dir = folder.path}));
    std::ranges::fill(bytes, std::byte{});
    bytes = decltype(bytes)();
    session.run(inputs);
    return session.report().model.value().cache.status;
  };
  EXPECT_EQ(status(), "miss");
  EXPECT_EQ(status(), "hit");
}

}  // namespace
}  // namespace whereon::test
