// Each call to the runtime fails in turn. Under the sanitizers, a leak on any of those ways fails
// too.
#include "core/text.hpp"
#include "recording.hpp"

namespace whereon::test {
namespace {

class Faults : public OnRecordingRuntime {
 protected:
  // Returns how many calls there were to fail.
  static int fail_each_call(const std::string& model, const Tensors& inputs, Settings settings) {
    settings.ort_library = recording_runtime();
    const std::string expected =
        Session::open(model_path(model), settings).run(inputs)[0].describe();
    for (int n = 1;; ++n) {
      SCOPED_TRACE(strf("call {} on {}", n, model));
      const Scratch folder;
      if (settings.cache == "write") settings.cache_dir = folder.path / "cache";
      const Variable log("FAKE_LOG", utf8(folder.path / "calls"));
      const Variable fail("FAKE_FAIL_CALL", std::to_string(n));
      const auto calls = [&] { return read_system_file(folder.path / "calls").value_or(""); };
      try {
        const Session session = Session::open(model_path(model), settings);
        EXPECT_EQ(session.run(inputs, {.time_limit = 60})[0].describe(), expected);
        expect_true_report(session.report(), calls());
      } catch (const Error& error) {
        EXPECT_TRUE(mentions(error.what(), "injected failure")) << error.what();
      }
      if (!mentions(calls(), "FAILED")) return n - 1;
    }
  }

  // The session that ran last is the one whose options were made last.
  static void expect_true_report(const Report& report, const std::string& calls) {
    if (report.accelerator_requested == "cpu") return;
    const bool ran_on_cuda =
        mentions(calls.substr(calls.rfind("CreateSessionOptions")), "Append CUDA");
    EXPECT_EQ(report.accelerator_registered(), ran_on_cuda ? "cuda" : "cpu");
    if (const auto& placement = report.model.value().placement) {
      EXPECT_EQ(placement->at(0).provider, report.accelerator_registered());
    }
    if (const auto& failure = report.providers.at(0).failure) {
      EXPECT_TRUE(mentions(join(failure->causes), "injected failure"));
    }
  }

  const Tensors row{{"x", Tensor(DType::float32, {1, 4})}};
};

TEST_F(Faults, OnAChain) {
  EXPECT_GT(fail_each_call("hub", row, {.providers = {"cuda", "cpu"}, .policy = "low_memory"}), 20);
}

TEST_F(Faults, OnARequiredAccelerator) {
  EXPECT_GT(fail_each_call("linear.onnx", row, {.providers = {"cuda"}}), 20);
}

TEST_F(Faults, WhileTheCacheIsWritten) {
  EXPECT_GT(fail_each_call("linear.onnx", row, {.device = "cpu", .cache = "write"}), 20);
}

TEST_F(Faults, WithStringsSequencesAndTheOrtFormat) {
  const Settings cpu{.device = "cpu"};
  EXPECT_GT(fail_each_call("strings.onnx", {{"x", Tensor(DType::string, {2})}}, cpu), 10);
  EXPECT_GT(fail_each_call("append.onnx",
                           {{"list", Tensor::sequence({floats({1})})}, {"x", floats({2})}}, cpu),
            10);
  EXPECT_GT(fail_each_call("classifier.ort", {{"x", Tensor(DType::float32, {1, 2})}}, cpu), 10);
}

}  // namespace
}  // namespace whereon::test
