// A plugin provider for the real runtime. It invents two GPUs and an NPU, and computes rows of
// Relu, Neg and Abs on float32 and float16. Variables drive it, read at each use:
//
//   PLUGIN_NAME       the provider's name (TestExecutionProvider)
//   PLUGIN_SOFTWARE   set: its devices are software ones
//   PLUGIN_FAULT      crash_on_load, crash_on_register, register, no_devices, create, no_nodes,
//                     compile, crash, hang, slow, wrong, or nan (from the second run on);
//                     slow_on_new_sizes: as slow, but Abs is slower on a new size and then fast
//   PLUGIN_HANG_FILE  a file to create when it starts to hang
//   PLUGIN_FAIL_RUN   N: its Nth run in a session fails, and all after it
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "portable.hpp"

namespace {

const char* env(const char* name, const char* otherwise = "") noexcept {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

bool fault(std::string_view name) noexcept { return env("PLUGIN_FAULT") == name; }

const char* provider_name() noexcept { return env("PLUGIN_NAME", "TestExecutionProvider"); }

void crash_if(std::string_view name) noexcept {
  if (!fault(name)) return;
  std::fputs("test plugin: giving up\n", stderr);
  std::abort();
}

const struct OnLoad {
  OnLoad() noexcept { crash_if("crash_on_load"); }
} kOnLoad;

// Runs `work` behind the C interface, or fails in its place if that is the fault asked for.
template <class Work>
OrtStatus* guarded(const char* stage, const Work& work) noexcept {
  try {
    if (fault(stage)) throw std::runtime_error(std::string(stage) + " was told to fail");
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, error.what());
  }
}

struct Row : OrtNodeComputeInfo {
  explicit Row(Ort::ConstGraph graph) : OrtNodeComputeInfo{} {
    for (const auto& node : graph.GetNodes()) operators.push_back(node.GetOperatorType());
    ort_version_supported = ORT_API_VERSION;
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void**) -> OrtStatus* {
      return nullptr;
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      return guarded("run", [&] { static_cast<Row*>(self)->compute(Ort::KernelContext(context)); });
    };
  }

  void compute(const Ort::KernelContext& context) {
    const int run = ++runs;
    if (const long from = std::strtol(env("PLUGIN_FAIL_RUN", "0"), nullptr, 10);
        from != 0 && run >= from) {
      throw std::runtime_error("run " + std::to_string(run) + " was told to fail");
    }
    if (fault("slow")) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const auto input = context.GetInput(0);
    const auto info = input.GetTensorTypeAndShapeInfo();
    if (fault("slow_on_new_sizes")) {
      const int compiling = sizes.insert(info.GetElementCount()).second ? 200 : 0;
      std::this_thread::sleep_for(
          std::chrono::milliseconds(operators[0] == "Abs" ? compiling : 20));
    }
    auto output = context.GetOutput(0, info.GetShape());
    const bool half = info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
    for (std::size_t i = 0; i < info.GetElementCount(); ++i) {
      float x = half ? input.GetTensorData<Ort::Float16_t>()[i].ToFloat()
                     : input.GetTensorData<float>()[i];
      for (const auto& op : operators) {
        if (op == "Neg" || x < 0) x = op == "Relu" ? 0 : -x;
      }
      if (fault("wrong")) x += 1;
      if (fault("nan") && run > 1) x = std::numeric_limits<float>::quiet_NaN();
      if (half) {
        output.GetTensorMutableData<Ort::Float16_t>()[i] = Ort::Float16_t(x);
      } else {
        output.GetTensorMutableData<float>()[i] = x;
      }
    }
  }

  std::vector<std::string> operators;
  std::atomic<int> runs{0};
  std::set<std::size_t> sizes;
};

void claim_rows(Ort::ConstGraph graph, OrtEpGraphSupportInfo* claims) {
  std::vector<std::vector<const OrtNode*>> rows;
  std::string open_end;  // the value that only the last row's next node reads
  for (const auto& node : graph.GetNodes()) {
    const std::string op = node.GetOperatorType();
    if (fault("no_nodes") || (op != "Relu" && op != "Neg" && op != "Abs")) continue;
    if (node.GetInputs()[0].GetName() != open_end) rows.emplace_back();
    rows.back().push_back(node);
    const auto output = node.GetOutputs()[0];
    open_end = output.IsGraphOutput() || output.GetConsumers().size() != 1 ? "" : output.GetName();
  }
  for (const auto& row : rows) {
    Ort::ThrowOnError(
        Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(claims, row.data(), row.size(), nullptr));
  }
}

OrtEp* make_provider() {
  auto* ep = new OrtEp{};
  ep->ort_version_supported = ORT_API_VERSION;
  ep->GetName = [](const OrtEp*) noexcept { return provider_name(); };
  ep->GetCapability = [](OrtEp*, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
    return guarded("claim", [&] { claim_rows(Ort::ConstGraph(graph), claims); });
  };
  ep->Compile = [](OrtEp*, const OrtGraph** graphs, const OrtNode**, std::size_t count,
                   OrtNodeComputeInfo** rows, OrtNode**) noexcept {
    crash_if("crash");
    if (fault("hang")) {
      std::ofstream(env("PLUGIN_HANG_FILE")).close();
      std::this_thread::sleep_for(std::chrono::minutes(5));
    }
    return guarded("compile", [&] {
      for (std::size_t i = 0; i < count; ++i) rows[i] = new Row(Ort::ConstGraph(graphs[i]));
    });
  };
  ep->ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** rows, std::size_t count) noexcept {
    for (auto* row : std::span(rows, count)) delete static_cast<Row*>(row);
  };
  return ep;
}

void invent_devices(OrtEpFactory* factory, OrtEpDevice** devices, std::size_t* count) {
  *count = 0;
  if (fault("no_devices")) return;
  for (const char* name : {"Test GPU 0", "Test GPU 1", "Test NPU"}) {
    Ort::KeyValuePairs metadata;
    metadata.Add("Description", name);
    if (*env("PLUGIN_SOFTWARE") != '\0') metadata.Add("is_virtual", "1");
    OrtHardwareDevice* hardware = nullptr;
    const auto type = *count < 2 ? OrtHardwareDeviceType_GPU : OrtHardwareDeviceType_NPU;
    Ort::ThrowOnError(Ort::GetEpApi().CreateHardwareDevice(
        type, 0x7e57, static_cast<std::uint32_t>(*count), "Test", metadata, &hardware));
    Ort::ThrowOnError(
        Ort::GetEpApi().CreateEpDevice(factory, hardware, nullptr, nullptr, &devices[(*count)++]));
  }
}

OrtEpFactory* make_factory() {
  auto* factory = new OrtEpFactory{};
  factory->ort_version_supported = ORT_API_VERSION;
  factory->GetName = [](const OrtEpFactory*) noexcept { return provider_name(); };
  factory->GetVendor = [](const OrtEpFactory*) noexcept { return "Test"; };
  factory->GetVendorId = [](const OrtEpFactory*) noexcept { return 0x7e57U; };
  factory->GetVersion = [](const OrtEpFactory*) noexcept { return "1.0.0"; };
  factory->IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  factory->GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const*,
                                    std::size_t, OrtEpDevice** devices, std::size_t,
                                    std::size_t* count) noexcept {
    return guarded("devices", [&] { invent_devices(self, devices, count); });
  };
  factory->CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                         const OrtKeyValuePairs* const*, std::size_t,
                         const OrtSessionOptions* options, const OrtLogger*, OrtEp** ep) noexcept {
    return guarded("create", [&] {
      // TensorRT-RTX's plugin has no such key (tensorrt_rtx_provider_options.h in its wheel).
      if (Ort::ConstSessionOptions(options).HasConfigEntry(
              "ep.nvtensorrtrtxexecutionprovider.device_id"))
        throw std::runtime_error("unknown provider option: device_id");
      *ep = make_provider();
    });
  };
  factory->ReleaseEp = [](OrtEpFactory*, OrtEp* ep) noexcept { delete ep; };
  factory->CreateDataTransfer = [](OrtEpFactory*,
                                   OrtDataTransferImpl** none) noexcept -> OrtStatus* {
    *none = nullptr;  // it computes in the CPU's memory
    return nullptr;
  };
  return factory;
}

}  // namespace

extern "C" FAKE_EXPORT OrtStatus* CreateEpFactories(const char* /*name*/, const OrtApiBase* base,
                                                    const OrtLogger* /*logger*/,
                                                    OrtEpFactory** factories, std::size_t /*most*/,
                                                    std::size_t* count) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  crash_if("crash_on_register");
  return guarded("register", [&] {
    factories[0] = make_factory();
    *count = 1;
  });
}

extern "C" FAKE_EXPORT OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete factory;
  return nullptr;
}
