#pragma once

#include "providers/provider.hpp"

// One function per accelerator, each in the file of its name.
namespace whereon::providers {

Provider coreml();
Provider cpu();
Provider cuda();
Provider directml();
Provider metal();
Provider migraphx();
Provider nvtensorrtrtx();
Provider openvino();
Provider qnn();
Provider rocm();
Provider tensorrt();
Provider webgpu();
Provider xnnpack();

}  // namespace whereon::providers
