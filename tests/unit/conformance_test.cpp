// What every backend must do, through the public interface.
#include <cstring>
#include <thread>

#include "registry/backends.hpp"
#include "support.hpp"

namespace whereon::test {
namespace {

class Backend : public testing::TestWithParam<std::string> {
 protected:
  // Every build's tests use the main build's libraries.
  void SetUp() override {
    const fs::path libraries = fs::path(DATA_DIR) / "lib/whereon";
    settings = {.backend = GetParam(), .cache = "off"};
    if (!backends::is_default(GetParam()))
      settings.*backends::named(GetParam()).library = libraries;
    if (settings.backend != "candle" || fs::exists(libraries / "libwhereon_candle.so")) return;
    ASSERT_EQ(std::getenv("CI"), nullptr) << "nothing may be skipped in CI";
    GTEST_SKIP() << "the candle library is not built: it needs cargo";
  }

  Session open(const std::string& model) const {
    return Session::open(model_path(model), settings);
  }

  Settings settings;
};

// A cross build has only the default backend's library.
std::vector<std::string> backends_here() {
  const Names names = names_of(backends::all());
#ifdef WITH_TRACT
  return {names.begin(), names.end()};
#else
  return {std::string(names.front())};
#endif
}

INSTANTIATE_TEST_SUITE_P(Each, Backend, testing::ValuesIn(backends_here()),
                         [](const auto& each) { return each.param; });

using Floats = std::vector<float>;

TEST_P(Backend, ReportsItself) {
  const Report report = open("linear.onnx").report();
  EXPECT_EQ(report.backend, GetParam());
  EXPECT_EQ(report.active(), std::vector<std::string>{"cpu"});
  EXPECT_TRUE(fs::exists(report.runtime.value().library));
  EXPECT_NE(report.runtime->version_string, "");
  EXPECT_TRUE(report.diagnostics.empty());
  EXPECT_EQ(Report::from_json(report.to_json()).to_json(), report.to_json());
  const Report on_ort = Session::open(model_path("linear.onnx"), {.cache = "off"}).report();
  EXPECT_EQ(report.model->fingerprint == on_ort.model->fingerprint, report.backend == "ort");
}

TEST_P(Backend, PassesEachCommonTypeUnchanged) {
  using enum DType;
  for (const DType dtype :
       {float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, boolean}) {
    // It refuses float64, and integers that need more than 32 bits.
    if (GetParam() == "openvino" && (dtype == float64 || dtype == int64 || dtype == uint32))
      continue;
    Tensor x(dtype, {2, 3});
    const std::span bytes(static_cast<unsigned char*>(x.mutable_data()), x.size_bytes());
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<unsigned char>(dtype == boolean ? i % 2 : (i * 83) & 0xbf);
    const Tensor y =
        open("pass-" + std::to_string(static_cast<int>(dtype)) + ".onnx").run({{"x", x}})[0];
    ASSERT_EQ(y.describe(), x.describe());
    EXPECT_EQ(std::memcmp(y.data(), x.data(), x.size_bytes()), 0) << x.describe();
  }
}

TEST_P(Backend, WhatItCannotPassIsRefusedWhenOpened) {
  for (const char* model : {"strings.onnx", "sequence.onnx"}) {
    const bool refused = fails(ErrorCode::model, "backend=ort", [&] { open(model); });
    EXPECT_EQ(refused, settings.backend != "ort") << model;
  }
}

TEST_P(Backend, ScalarsEmptyTensorsAndChangingShapes) {
  const Tensor negated = open("scalar.onnx").run({{"x", Tensor(Floats{2}, {})}})[0];
  EXPECT_EQ(negated.describe(), "float32[]");
  EXPECT_EQ(negated.values<float>()[0], -2);
  const Session session = open("relu.onnx");
  for (const std::size_t size : {3, 0, 100'000, 1, 3})
    EXPECT_EQ(values_of<float>(session.run({{"x", floats(Floats(size, 2))}})[0]), Floats(size, 2));
}

TEST_P(Backend, ChosenOutputsBuffersAndAnyOrderOfInputs) {
  const Session session = open("pair.onnx");
  const Tensors inputs{{"b", floats({1, 2})}, {"a", floats({10, 20})}};
  const Tensors chosen = session.run(inputs, {.outputs = {"gap"}});
  ASSERT_EQ(chosen.size(), 1);
  EXPECT_EQ(values_of<float>(chosen["gap"]), (Floats{9, 18}));
  Floats memory(2);
  Tensors buffers{{"sum", Tensor::borrow(std::span(memory), {2})}};
  session.run_into(inputs, buffers);
  EXPECT_EQ(memory, (Floats{11, 22}));
}

TEST_P(Backend, WeightsFromAFileExternalDataOrBytes) {
  const Tensors inputs{{"x", Tensor(Floats{0, 0, 0, 7}, {1, 4})}};
  auto bytes = bytes_of(model_path("linear.onnx"));
  const Session in_memory = Session::open(ModelBytes{bytes}, settings);
  std::ranges::fill(bytes, std::byte{0});
  for (const Session& session : {open("linear.onnx"), open("external.onnx"), in_memory})
    EXPECT_NEAR(session.run(inputs)[0].values<float>()[2], 11, 1e-5);
}

TEST_P(Backend, OutputsAreTheCallersOwnAndOutliveAll) {
  Tensors first;
  {
    const Session session = open("pair.onnx");
    first = session.run({{"a", floats({5})}, {"b", floats({1})}});
    session.run({{"a", floats({9})}, {"b", floats({9})}});
  }
  EXPECT_EQ(values_of<float>(first["sum"]), Floats{6});
  EXPECT_TRUE(first["sum"].writable());
}

TEST_P(Backend, ErrorsLeaveTheSessionUsable) {
  const Session session = open("lookup.onnx");
  const auto at = [&](std::int64_t index) {
    return session.run({{"index", Tensor(std::vector{index}, {1})}})[0].values<float>()[0];
  };
  EXPECT_TRUE(
      fails(ErrorCode::input, "must be int64", [&] { session.run({{"index", floats({1})}}); }));
  const bool is_candle = std::string_view(GetParam()) == "candle";
  EXPECT_TRUE(fails(ErrorCode::inference, is_candle ? "invalid index" : "out of", [&] { at(7); }));
  EXPECT_EQ(at(-1), 3);
  EXPECT_TRUE(fails(ErrorCode::inference, "the run failed", [&] {
    open("pair.onnx").run({{"a", floats({1, 2})}, {"b", floats({1, 2, 3})}});
  }));
}

TEST_P(Backend, ACancelledRunLeavesTheSessionUsable) {
  const Session session = open("relu.onnx");
  const Cancellation cancellation;
  const RunOptions limits{.time_limit = 60, .cancellation = cancellation};
  EXPECT_EQ(values_of<float>(session.run({{"x", floats({2})}}, limits)[0]), Floats{2});
  cancellation.cancel();
  EXPECT_THROW(session.run({{"x", floats({2})}}, limits), Cancelled);
  EXPECT_EQ(values_of<float>(session.run({{"x", floats({3})}})[0]), Floats{3});
}

TEST_P(Backend, ManyThreadsShareASession) {
  const Session session = open("pair.onnx");
  std::vector<std::jthread> threads;
  for (int number = 1; number <= 8; ++number) {
    threads.emplace_back([&, own = Floats(number, static_cast<float>(number))] {
      for (int i = 0; i < 50; ++i) {
        const Tensors outputs =
            session.run({{"a", floats(own)}, {"b", floats(Floats(own.size()))}});
        ASSERT_EQ(values_of<float>(outputs["gap"]), own);
      }
    });
  }
}

}  // namespace
}  // namespace whereon::test
