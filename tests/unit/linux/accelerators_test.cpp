// What no machine here can show: the OpenVINO plugin's options, and the wait for a CUDA device.
#include "../support.hpp"
#include "backends/diagnosis/diagnosis.hpp"
#include "backends/ort/fitting.hpp"
#include "core/json.hpp"

namespace whereon::test {
namespace {

TEST(OpenVinoPlugin, GetsItsOptionsAsPropertiesOfTheDevice) {
  const Step step{.name = "openvino",
                  .options = {{"device_type", "GPU.1"},
                              {"cache_dir", "a \"b\""},
                              {"num_streams", "2"},
                              {"load_config", R"({"GPU": {"NUM_STREAMS": "4"}})"}}};
  const Entries sent = backends::ort::options_for({nullptr, "openvino", {}, "GPU.1"}, step);
  ASSERT_EQ(sent.size(), 1U);
  EXPECT_EQ(Json::parse(sent.at("load_config")).dump(),
            R"({"GPU":{"NUM_STREAMS":"4","CACHE_DIR":"a \"b\""}})");
}

// In a child, since a library stays loaded.
TEST(CudaDriver, TheWaitIsForTheContextOfTheTensorsDevice) {
  const Scratch folder;
  fs::copy_file(fake("cuda_driver"), folder.path / "libcuda.so.1");
  const Variable path("LD_LIBRARY_PATH", folder.path);
  EXPECT_EXIT((backends::wait_for_cuda(1), std::_Exit(0)), testing::ExitedWithCode(0),
              "waited for GPU 1");
}

}  // namespace
}  // namespace whereon::test
