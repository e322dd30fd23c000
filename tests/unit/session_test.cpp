// The library on the real runtime.
#include <array>

#include "support.hpp"

namespace whereon::test {
namespace {

using Floats = std::vector<float>;

Session open(const std::string& name, const Settings& settings = {}) {
  return Session::open(model_path(name), settings);
}

TEST(Session, ReturnsTheChosenOutputsInTheirOrder) {
  const Session session = open("pair.onnx", {.device = "cpu"});
  const Tensors inputs{{"b", floats({1, 2})}, {"a", floats({10, 20})}};
  const Tensors all = session.run(inputs);
  EXPECT_EQ(values_of<float>(all["sum"]), (Floats{11, 22}));
  EXPECT_EQ(values_of<float>(all[1]), (Floats{9, 18}));
  const Tensors chosen = session.run(inputs, {.outputs = {"gap"}});
  ASSERT_EQ(chosen.size(), 1U);
  EXPECT_EQ(values_of<float>(chosen[0]), (Floats{9, 18}));
  EXPECT_TRUE(
      fails(ErrorCode::input, "did you mean 'sum'", [&] { session.run(inputs, {{"summ"}}); }));
}

TEST(Session, ReadsBorrowedInputsInPlace) {
  std::array<float, 2> memory{-1, 2};
  const Tensors inputs{{"x", Tensor::borrow(std::span(memory), {2})}};
  EXPECT_EQ(inputs["x"].data(), memory.data());
  memory[0] = 7;
  EXPECT_EQ(values_of<float>(open("relu.onnx").run(inputs)["y"]), (Floats{7, 2}));
}

TEST(Session, WritesIntoTheCallersBuffers) {
  const Session session = open("echo.onnx");
  Floats x(2);
  Floats y(2);
  Tensors outputs{{"x", Tensor::borrow(std::span(x), {2})},
                  {"y", Tensor::borrow(std::span(y), {2})}};
  session.run_into({{"x", floats({1, 2})}}, outputs);
  EXPECT_EQ(y, (Floats{-1, -2}));
  EXPECT_EQ(x, (Floats{1, 2}));  // the runtime itself ignores a buffer for an echoed input
  EXPECT_EQ(outputs["y"].data(), y.data());

  Tensors wrong_type{{"y", Tensor(DType::int32, {2})}};
  Tensors too_small{{"y", Tensor(DType::float32, {1})}};
  Tensors read_only{{"y", Tensor::borrow(std::span<const float>(y), {2})}};
  const Tensors inputs{{"x", floats({1, 2})}};
  EXPECT_TRUE(
      fails(ErrorCode::input, "must be float32[n]", [&] { session.run_into(inputs, wrong_type); }));
  EXPECT_TRUE(fails(ErrorCode::input, "read-only", [&] { session.run_into(inputs, read_only); }));
  EXPECT_THROW(session.run_into(inputs, too_small), Error);
}

TEST(Session, OutputsOutliveTheSessionAndTheInputs) {
  const Tensors outputs = open("echo.onnx").run({{"x", floats({3, 4})}});
  EXPECT_EQ(values_of<float>(outputs["x"]), (Floats{3, 4}));
  EXPECT_EQ(values_of<float>(outputs["y"]), (Floats{-3, -4}));
}

TEST(Session, PassesStringsScalarsAndEmptyTensors) {
  const std::vector<std::string> texts{"", "naïve 日本", std::string("a\0b", 3)};
  const Session strings = open("strings.onnx");
  EXPECT_EQ(values_of<std::string>(strings.run({{"x", {texts, {3}}}})["y"]), texts);
  Tensors buffer{{"y", Tensor(DType::string, {3})}};
  strings.run_into({{"x", {texts, {3}}}}, buffer);
  EXPECT_EQ(values_of<std::string>(buffer["y"]), texts);

  const Tensor scalar = open("scalar.onnx").run({{"x", {Floats{2}, {}}}})["y"];
  EXPECT_EQ(scalar.describe(), "float32[]");
  EXPECT_EQ(scalar.values<float>()[0], -2);
  EXPECT_EQ(open("relu.onnx").run({{"x", floats({})}})["y"].describe(), "float32[0]");
}

TEST(Session, AnInputWithADefaultMayBeLeftOut) {
  const Session session = open("default.onnx");
  EXPECT_EQ(session.run({{"x", floats({1})}})[0].values<float>()[0], 11);
  EXPECT_EQ(session.run({{"x", floats({1})}, {"bias", floats({2})}})[0].values<float>()[0], 3);
}

TEST(Session, SaysWhichInputIsWrong) {
  const Session session = open("linear.onnx");
  const auto rejects = [&](const Tensors& inputs, const std::string& words) {
    return fails(ErrorCode::input, words, [&] { session.run(inputs); });
  };
  EXPECT_TRUE(rejects({}, "missing input: 'x' (float32[batch,4])"));
  EXPECT_TRUE(rejects({{"X", Tensor(DType::float32, {1, 4})}}, "did you mean 'x'"));
  EXPECT_TRUE(rejects({{"x", Tensor(DType::float64, {1, 4})}},
                      "'x' must be float32[batch,4], but is float64[1,4]"));
  EXPECT_TRUE(rejects({{"x", Tensor(DType::float32, {1, 5})}}, "but is float32[1,5]"));
  EXPECT_TRUE(rejects({{"x", Tensor(DType::float32, {4})}}, "batch dimension"));
  EXPECT_TRUE(rejects({{"x", Tensor()}}, "but is none"));
  EXPECT_TRUE(fails(ErrorCode::inference, "n is 2 in 'a' but 3 in 'b'", [] {
    open("pair.onnx").run({{"a", floats({1, 2})}, {"b", floats({1, 2, 3})}});
  }));
}

TEST(Session, BytesAndAPathAreTheSameModel) {
  const Tensors inputs{{"x", {Floats{1, 2, 3, 4}, {1, 4}}}};
  for (const char* name : {"linear.onnx", "external.onnx"}) {
    const Session from_path = open(name);
    const Session from_bytes =
        Session::open(ModelBytes{bytes_of(model_path(name)), model_path("")});
    EXPECT_EQ(values_of<float>(from_bytes.run(inputs)[0]),
              values_of<float>(from_path.run(inputs)[0]));
    EXPECT_EQ(from_bytes.report().model.value().fingerprint,
              from_path.report().model.value().fingerprint);
    EXPECT_FALSE(from_bytes.report().model.value().path);
    EXPECT_EQ(from_bytes.model().metadata.at("licence"), "MIT");
  }
  EXPECT_TRUE(fails(ErrorCode::model, "keeps its weights in 'external.data'",
                    [] { Session::open(ModelBytes{bytes_of(model_path("external.onnx"))}); }));
}

TEST(Session, OpensAPathInAnyScript) {
  const Scratch scratch;
  const fs::path folder = scratch.path / u8"модель 模型 🙂";
  fs::create_directory(folder);
  for (const char* name : {"external.onnx", "external.data"}) fs::copy(model_path(name), folder);
  const Session session = Session::open(folder, {.device = "cpu"});
  EXPECT_EQ(session.run({{"x", {Floats{0, 7, 0, 0}, {1, 4}}}})[0].values<float>()[0], 3);
  EXPECT_EQ(session.report().model.value().path, folder / "external.onnx");
}

TEST(Session, TheDigestIsOfWhatWasLoaded) {
  const Scratch folder;
  fs::copy(model_path("linear.onnx"), folder.path / "m.onnx");
  const Session session = Session::open(folder.path / "m.onnx");
  folder.write("m.onnx", "replaced");
  EXPECT_EQ(session.report().model.value().digest,
            open("linear.onnx").report().model.value().digest);
}

TEST(Session, CodeWinsOverTheEnvironment) {
  const Variable threads("WHEREON_INTRA_THREADS", "3");
  const Variable arena("WHEREON_CPU_ARENA", "false");
  const AppliedSettings applied =
      open("relu.onnx",
           {.policy = Policy{.name = "mine", .opt_level = "basic"}, .intra_threads = 1})
          .report()
          .settings;
  EXPECT_EQ(applied.policy, "mine");
  EXPECT_EQ(applied.opt_level, "basic");
  EXPECT_EQ(applied.intra_threads, 1);
  EXPECT_EQ(applied.cpu_arena, false);
}

TEST(Session, AWarningIsLoggedOnceAndIsInEveryReport) {
  int logged = 0;
  set_log_sink(
      [&](Level, std::string_view text) { logged += text.find("abacus") != text.npos ? 1 : 0; });
  for (int i = 0; i < 3; ++i) {
    const Report report =
        open("relu.onnx", {.providers = {"abacus"}, .fallback = "lenient"}).report();
    EXPECT_EQ(report.diagnostics.at(0).code, "unknown_provider");
  }
  set_log_sink({});
  EXPECT_EQ(logged, 1);
}

}  // namespace
}  // namespace whereon::test
