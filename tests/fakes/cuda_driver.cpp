// libcuda.so.1, as far as whereon asks it. FAKE_CUDA_VERSION, FAKE_CUDA_INIT (a status),
// FAKE_CUDA_DEVICES, FAKE_CUDA_MAJOR and FAKE_CUDA_MINOR (the compute capability) drive it.
#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

int number(const char* variable, int otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

int give(int* out, int value) {
  *out = value;
  return 0;
}

int current_device = -1;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned /*flags*/) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && *visible == '\0' ? 100 : number("FAKE_CUDA_INIT", 0);
}
int cuDriverGetVersion(int* out) { return give(out, number("FAKE_CUDA_VERSION", 13000)); }
int cuDeviceGetCount(int* out) { return give(out, number("FAKE_CUDA_DEVICES", 2)); }
int cuDeviceGet(int* out, int index) { return give(out, index); }
int cuDeviceGetAttribute(int* out, int attribute, int /*device*/) {
  return give(out, attribute == 75 ? number("FAKE_CUDA_MAJOR", 9) : number("FAKE_CUDA_MINOR", 5));
}
int cuDevicePrimaryCtxRetain(int** context, int device) {
  static std::array<int, 4> devices{0, 1, 2, 3};
  *context = &devices.at(static_cast<std::size_t>(device));
  return 0;
}
int cuCtxPushCurrent_v2(const int* context) { return give(&current_device, *context); }
int cuCtxSynchronize() {
  return std::fprintf(stderr, "waited for GPU %d\n", current_device) < 0 ? 1 : 0;
}
int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, static_cast<std::size_t>(size), "Fake GPU %d", device) < 0 ? 1 : 0;
}
}
#pragma GCC visibility pop
