// Providers that a plan reaches on one system only, handed straight to the backend on the recording
// runtime.
#include <thread>

#include "backends/backend.hpp"
#include "recording.hpp"

namespace whereon::test {
namespace {

using Strings = std::vector<std::string>;

class OtherPlatforms : public OnRecordingRuntime {
 protected:
  // The calls between making the options and making the session.
  static Strings calls_for(const Step& step) {
    const auto backend = backends::named("ort").open({recording_runtime()}).backend;
    const Scratch folder;
    const Variable log("FAKE_LOG", folder.path / "calls");
    const model::ModelFile file(model_path("linear.onnx"));
    const auto loaded = backend->load({file, {&step, 1}, {.opt_level = "basic"}});
    EXPECT_EQ(loaded->placement.value().at(0).provider, step.name);
    Strings calls;
    std::ifstream lines(folder.path / "calls");
    for (std::string line; std::getline(lines, line) && !line.starts_with("CreateSession ");) {
      if (line != "CreateSessionOptions" && line != "SetUserLoggingFunction" &&
          !line.starts_with("AddSession"))
        calls.push_back(line);
    }
    return calls;
  }
};

TEST_F(OtherPlatforms, DirectMlRunsSequentiallyWithoutMemoryPatterns) {
  EXPECT_EQ(calls_for({.name = "directml", .options = {{"device_id", "1"}}}),
            (Strings{"DisableMemPattern", "SetSessionExecutionMode 0",
                     "Append generic DML device_id=1", "SetSessionGraphOptimizationLevel 1"}));
}

TEST_F(OtherPlatforms, DirectMlTakesOneRunAtATime) {
  const Step step{.name = "directml"};
  const model::ModelFile file(model_path("relu.onnx"));
  const auto loaded =
      backends::named("ort").open({recording_runtime()}).backend->load({file, {&step, 1}, {}});
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      Tensors outputs{{"y", {}}};
      EXPECT_NO_THROW(loaded->run({{"x", floats({1})}}, outputs));
    });
  }
}

TEST_F(OtherPlatforms, CoreMl) {
  EXPECT_EQ(calls_for({.name = "coreml", .options = {{"ModelFormat", "MLProgram"}}}),
            (Strings{"Append generic CoreML ModelFormat=MLProgram",
                     "SetSessionGraphOptimizationLevel 1"}));
}

}  // namespace
}  // namespace whereon::test
