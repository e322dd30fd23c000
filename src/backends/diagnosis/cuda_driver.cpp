#include "backends/diagnosis/diagnosis.hpp"

#include <array>

#include "core/text.hpp"
#include "os/library.hpp"
#include "os/lifetime.hpp"
#include "os/system.hpp"
#include "providers/nvidia_libraries.hpp"
#include "providers/provider.hpp"

namespace whereon::backends {
namespace {

// From the CUDA driver API, whose headers are not freely packaged.
constexpr int kNotInitialised = 3;
constexpr int kNoDevice = 100;
constexpr int kNotFound = 500;
constexpr int kDriverMismatch = 803;
constexpr int kComputeCapabilityMajor = 75;
constexpr int kComputeCapabilityMinor = 76;
constexpr int kFirstWithTf32 = 8;

class Driver {
 public:
  explicit Driver(os::Library library) : library_(library) {}

  template <class... Args>
  int call(const char* name, Args... args) const {
    auto* function = library_.function<int(Args...)>(name);
    return function != nullptr ? function(args...) : kNotFound;
  }

  std::string words_for(int status) const {
    const char* words = nullptr;
    call("cuGetErrorString", status, &words);
    return strf("the driver reports: {} (error {})", words != nullptr ? words : "no description",
                status);
  }

 private:
  os::Library library_;
};

Failure cannot_start(const Driver& driver, int status, const Host& host) {
  Failure failure{Reason::no_device,
                  {status == kNoDevice ? "the NVIDIA driver finds no GPU"
                                       : "the NVIDIA driver does not start"}};
  if (status == kDriverMismatch) {
    failure = {Reason::no_device,
               {"NVIDIA's library and kernel module have different versions"},
               {"restart the machine to finish the driver's upgrade"}};
  } else if (status == kNotInitialised) {
    failure = {Reason::no_device,
               {strf("CUDA does not start, {} this process was forked from one that had started it",
                     os::forks() > 0 ? "since" : "as happens if")},
               {"start workers with spawn rather than fork, or leave CUDA alone before the fork; "
                "even info() starts it"}};
  } else if (auto obstacle = hardware_obstacle(host, "nvidia")) {
    failure = std::move(*obstacle);
  }
  failure.causes.push_back(driver.words_for(status));
  return failure;
}

}  // namespace

std::optional<std::variant<Device, Failure>> ask_cuda_driver(const Step& step, const Host& host,
                                                             std::optional<int> cuda_major) {
  const auto library = os::Library::from_system(providers::cuda_driver_library(host.os));
  if (!library) return std::nullopt;
  const Driver driver(*library);

  Device device{.kind = DeviceKind::gpu, .software = false};
  if (int version = 0; driver.call("cuDriverGetVersion", &version) == 0 && version != 0) {
    const std::string number = host.nvidia ? host.nvidia->driver_version.value_or("") : "";
    device.driver = strf("{}{}CUDA {}.{}", number, number.empty() ? "" : ", ", version / 1000,
                         version % 1000 / 10);
    if (cuda_major && version / 1000 < *cuda_major) {
      return Failure{
          Reason::no_device,
          {strf("the NVIDIA driver ({}) is too old for this runtime, which is built for CUDA {}",
                *device.driver, *cuda_major)},
          {strf("upgrade the driver to {}, or install a runtime built for CUDA {}",
                *cuda_major == 12   ? "525 or newer"
                : *cuda_major == 13 ? "580 or newer"
                                    : "the newest",
                version / 1000)}};
    }
  }
  int count = 0;
  int status = driver.call("cuInit", 0U);
  if (status == 0) status = driver.call("cuDeviceGetCount", &count);
  if (status != 0 || count == 0)
    return cannot_start(driver, status != 0 ? status : kNoDevice, host);

  const std::string id = providers::option_in(step.options, "device_id", "0");
  const auto index = parse_integer(id).value_or(-1);
  int handle = 0;
  if (index < 0 || index >= count ||
      driver.call("cuDeviceGet", &handle, static_cast<int>(index)) != 0) {
    return Failure{Reason::no_device,
                   {strf("there is no GPU {}: the driver lists {}", id,
                         count_of(static_cast<std::size_t>(count), "GPU"))},
                   {strf("use an index from 0 to {}", count - 1)}};
  }
  if (std::array<char, 256> name{}; driver.call("cuDeviceGetName", name.data(), 255, handle) == 0)
    device.name = name.data();
  int major = 0;
  int minor = 0;
  if (driver.call("cuDeviceGetAttribute", &major, kComputeCapabilityMajor, handle) != 0 ||
      driver.call("cuDeviceGetAttribute", &minor, kComputeCapabilityMinor, handle) != 0)
    return device;
  if (cuda_major >= 13 && std::pair(major, minor) < std::pair(7, 5)) {
    return Failure{Reason::no_device,
                   {strf("{} has compute capability {}.{}, but CUDA {} needs 7.5 or newer",
                         device.name.value_or("the GPU"), major, minor, *cuda_major)},
                   {"install a build of the runtime for CUDA 12"}};
  }
  if (step.name == "cuda") {
    device.tf32 =
        major >= kFirstWithTf32 && os::env("NVIDIA_TF32_OVERRIDE") != "0" &&
        !contains(Names{"0", "false"}, lower(providers::option_in(step.options, "use_tf32")));
  }
  return device;
}

void wait_for_cuda(int device_id) {
  const auto library = os::Library::from_system(providers::cuda_driver_library(os::name()));
  if (!library)
    throw Error(ErrorCode::input, "a tensor is on a GPU, but there is no NVIDIA driver");
  const Driver driver(*library);
  int device = 0;
  void* context = nullptr;
  int status = driver.call("cuDeviceGet", &device, device_id);
  if (status == 0) status = driver.call("cuDevicePrimaryCtxRetain", &context, device);
  if (status == 0) {
    status = driver.call("cuCtxPushCurrent_v2", context);
    if (status == 0) {
      status = driver.call("cuCtxSynchronize");
      driver.call("cuCtxPopCurrent_v2", &context);
    }
    driver.call("cuDevicePrimaryCtxRelease_v2", device);
  }
  if (status != 0)
    throw Error(ErrorCode::inference, "cannot wait for the GPU", {driver.words_for(status)});
}

}  // namespace whereon::backends
