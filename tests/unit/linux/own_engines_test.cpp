#include <onnxruntime_c_api.h>

#include "../recording.hpp"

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

}  // namespace
}  // namespace whereon::test
