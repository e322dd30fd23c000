#include <onnxruntime_c_api.h>
#include <unistd.h>

#include "../recording.hpp"
#include "os/system.hpp"

namespace whereon::test {
namespace {

using OwnEngines = OnRecordingRuntime;

TEST_F(OwnEngines, CompiledInARunAreStoredAtExit) {
  const Scratch folder;
  const Variable engines("FAKE_ENGINES", "run");
  const auto open = [&] {
    const OrtApiBase* base =
        os::Library::open(recording_runtime()).function<const OrtApiBase*()>("OrtGetApiBase")();
    const OrtApi* api = base->GetApi(ORT_API_VERSION);
    const auto make_options = [api] {
      OrtSessionOptions* options = nullptr;
      api->ReleaseStatus(api->CreateSessionOptions(&options));
      return options;
    };
    const auto [session, report] =
        open_own_session(*base, model_path("relu.onnx"), {make_options},
                         {.device = "tensorrt", .intra_threads = 1, .cache_dir = folder.path});
    api->ReleaseStatus(api->Run(session, nullptr, nullptr, nullptr, 0, nullptr, 0, nullptr));
    api->ReleaseSession(session);
    return report.model.value().cache.status;
  };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread
  EXPECT_EXIT(std::exit(open() == "miss" ? 0 : 1), testing::ExitedWithCode(0), "");
  EXPECT_EQ(open(), "hit");
}

TEST_F(OwnEngines, OptionsThatTheLogNoLongerShowsLeaveNoFingerprint) {
  const OrtApiBase* base =
      os::Library::open(recording_runtime()).function<const OrtApiBase*()>("OrtGetApiBase")();
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  const auto fingerprint = [&] {
    const auto make_options = [api] {
      OrtSessionOptions* options = nullptr;
      api->ReleaseStatus(api->CreateSessionOptions(&options));
      return options;
    };
    const auto [session, report] =
        open_own_session(*base, model_path("linear.onnx"), {make_options}, {.device = "cpu"});
    api->ReleaseSession(session);
    return report.model.value().fingerprint;
  };
  EXPECT_NE(fingerprint(), "");
  for (const char* words : {"user supplied initializer", "Session Options"}) {
    const Variable reworded("FAKE_REWORD", words);
    EXPECT_EQ(fingerprint(), "") << words;
  }
}

TEST(Environment, AListThatAnotherThreadMayBeReadingStaysWhole) {
  const Variable on_the_heap("ADDED_FIRST", "1");
  char* const* before = environ;
  std::vector<std::string> entries;
  for (char* const* entry = before; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (int i = 0; i < 200; ++i) os::set_env_default(("ADDED_" + std::to_string(i)).c_str(), "1");
  os::set_env_default("ADDED_0", "2");
  EXPECT_EQ(os::env("ADDED_0"), "1");
  EXPECT_EQ(std::vector<std::string>(before, before + entries.size()), entries);
  EXPECT_EQ(before[entries.size()], nullptr);
}

}  // namespace
}  // namespace whereon::test
