// What Windows shows, as data, so that any system can test what is made of it.
#include "backends/diagnosis/diagnosis.hpp"
#include "host/inspect.hpp"
#include "providers/nvidia_libraries.hpp"
#include "support.hpp"

namespace whereon::test {
namespace {

Host windows_with(const std::vector<host::Adapter>& adapters, const fs::path& libraries = {}) {
  Host host{.os = "windows", .arch = "x86_64", .devices = host::hardware_among(adapters)};
  host::detect_accelerators(host, {libraries});
  return host;
}

const std::vector<host::Adapter>& laptop() {
  static const std::vector<host::Adapter> adapters{{"Intel Iris", 0x8086, 0xa7a0},
                                                   {"Microsoft Basic Render Driver", 0x1414, 0x8c},
                                                   {"GeForce", 0x10de, 0x28e0}};
  return adapters;
}

TEST(Windows, DetectsFromAdaptersAndDlls) {
  using Detected = std::vector<std::string>;
  const Scratch libraries;
  for (const char* name : {"cudart64_12.dll", "nvinfer_10.dll"}) libraries.write(name, "");
  const Host host = windows_with(laptop(), libraries.path);
  EXPECT_EQ(host.detected, (Detected{"tensorrt", "cuda", "directml", "openvino", "webgpu"}));
  EXPECT_EQ(host.nvidia.value().cuda, std::vector{12});
  EXPECT_EQ(windows_with({{"Adreno", 0x4d4f4351}}).detected,
            (Detected{"directml", "qnn", "webgpu"}));
  EXPECT_EQ(windows_with({{"Radeon", 0x1002}}).detected, (Detected{"directml", "webgpu"}));
  EXPECT_EQ(windows_with({{"WARP", 0x1414, 1, true}}).detected, Detected{});
}

TEST(Windows, AdaptersAreNumberedAsDirectMlNumbersThem) {
  const Host host = Host::from_json(windows_with(laptop()).to_json());
  const auto chosen = [&](const Entries& options) {
    return backends::directml_device({"directml", options}, host);
  };
  EXPECT_EQ(std::get<Device>(chosen({{"device_id", "2"}})).name, "GeForce");
  EXPECT_EQ(std::get<Device>(chosen({})).name, std::nullopt);
  EXPECT_EQ(std::get<Failure>(chosen({{"device_id", "1"}})).hints.at(0),
            "available GPUs: directml:0 (Intel Iris), directml:2 (GeForce)");
}

TEST(Windows, AJobsCapIsAQuota) {
  EXPECT_EQ(host::quota_of_job(0x5, 625, 32), 2.0);
  EXPECT_EQ(host::quota_of_job(0x11, (2500U << 16) | 100, 8), 2.0);
  EXPECT_EQ(host::quota_of_job(0x3, 5, 8), std::nullopt);  // a weight
  EXPECT_EQ(host::quota_of_job(0x4, 625, 8), std::nullopt);
}

TEST(Windows, NvidiasDllsHaveTheirPackages) {
  using namespace providers;
  EXPECT_EQ(cuda_major_of({"cufft64_11.dll", "cublasLt64_12.dll"}), 12);
  EXPECT_EQ(pip_requirement(cudnn_for("windows", 12), 12), "nvidia-cudnn-cu12==9.*");
  EXPECT_EQ(pip_requirement("nvrtc64_130_0.dll", 13), "nvidia-cuda-nvrtc==13.*");
  EXPECT_EQ(pip_requirement("nvinfer_10.dll", 12), "tensorrt-cu12-libs==10.*");
  EXPECT_FALSE(is_nvidia_library("KERNEL32.dll"));
}

TEST(MacOs, ThreadsFitThePerformanceCores) {
  const Tuning tuning =
      plan({}, Host::load(fs::path(TESTS_DIR) / "hosts/apple-laptop.json")).tuning;
  EXPECT_EQ(tuning.intra_threads, 8);
  EXPECT_EQ(tuning.threads_decided_by, "performance_cores");
  EXPECT_EQ(
      plan({.policy = "throughput"}, Host::load(fs::path(TESTS_DIR) / "hosts/apple-laptop.json"))
          .tuning.intra_threads,
      10);
}

}  // namespace
}  // namespace whereon::test
