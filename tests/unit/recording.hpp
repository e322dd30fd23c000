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

  static fs::path recording_runtime() { return fake("recording_runtime"); }

 private:
  const Variable real_{"FAKE_REAL", os::libraries_named(REAL_RUNTIME_DIR, "onnxruntime").at(0)};
  const Variable providers_{"FAKE_PROVIDERS", "Tensorrt,CUDA"};
};

}  // namespace whereon::test
