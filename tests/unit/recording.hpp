#pragma once

#include "core/files.hpp"
#include "support.hpp"

namespace whereon::test {

/// Sets the recording runtime up, and keeps warnings out of the tests' output.
class OnRecordingRuntime : public testing::Test {
 protected:
  void SetUp() override {
    set_log_sink([](Level, std::string_view) {});
  }
  void TearDown() override { set_log_sink({}); }

  static fs::path recording_runtime() { return fs::path(FAKES_DIR) / "librecording_runtime.so"; }

 private:
  const Variable real_{
      "FAKE_REAL",
      list_folder(fs::path(DATA_DIR) / "deps/onnxruntime/onnxruntime/capi", "libonnxruntime.so")
          .at(0)};
  const Variable providers_{"FAKE_PROVIDERS", "Tensorrt,CUDA"};
};

}  // namespace whereon::test
