#include "os/windows/windows.hpp"
// These need windows.h first.
#include <dxgi.h>
#include <intrin.h>
#include <setupapi.h>

#include "core/text.hpp"
#include "host/inspect.hpp"
#include "os/library.hpp"

namespace whereon::host {
namespace {

std::optional<std::string> processor_name() {
  std::array<wchar_t, 256> text{};
  DWORD size = sizeof text;
  if (::RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                     L"ProcessorNameString", RRF_RT_REG_SZ, nullptr, text.data(),
                     &size) != ERROR_SUCCESS)
    return std::nullopt;
  return std::string(trim(os::narrow(text.data())));
}

int logical_cpus() {
  return std::max(1, static_cast<int>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

std::vector<std::string> cpu_features() {
  std::vector<std::string> features;
#if defined(_M_X64) || defined(__x86_64__)
  // One counts only if the system also saves the registers that it uses.
  constexpr DWORD64 kAvx = 0x4;
  constexpr DWORD64 kAvx512 = 0xe0;
  constexpr DWORD64 kAmx = 0x60000;
  const auto add = [&](int leaf, int subleaf, int word, int bit, DWORD64 state,
                       const char* feature) {
    std::array<int, 4> words{};
    __cpuidex(words.data(), 0, 0);
    if (words[0] < leaf || (::GetEnabledXStateFeatures() & state) != state) return;
    __cpuidex(words.data(), leaf, subleaf);
    if (((words[word] >> bit) & 1) != 0) features.emplace_back(feature);
  };
  add(1, 0, 2, 19, 0, "sse4_1");
  add(1, 0, 2, 20, 0, "sse4_2");
  add(1, 0, 2, 28, kAvx, "avx");
  add(1, 0, 2, 29, kAvx, "f16c");
  add(1, 0, 2, 12, kAvx, "fma");
  add(7, 0, 1, 5, kAvx, "avx2");
  add(7, 1, 0, 4, kAvx, "avx_vnni");
  add(7, 0, 1, 16, kAvx512, "avx512f");
  add(7, 0, 1, 17, kAvx512, "avx512dq");
  add(7, 0, 1, 30, kAvx512, "avx512bw");
  add(7, 0, 1, 31, kAvx512, "avx512vl");
  add(7, 0, 2, 11, kAvx512, "avx512_vnni");
  add(7, 1, 0, 5, kAvx512, "avx512_bf16");
  add(7, 0, 3, 23, kAvx512, "avx512_fp16");
  add(7, 0, 3, 22, kAmx, "amx_bf16");
  add(7, 0, 3, 25, kAmx, "amx_int8");
#else
  // The numbers are winnt.h's PF_ARM constants, of which older SDKs lack some.
  for (const auto& [number, feature] : {std::pair(29, "asimd"),
                                        {43, "asimddp"},
                                        {46, "sve"},
                                        {47, "sve2"},
                                        {66, "i8mm"},
                                        {67, "asimdhp"},
                                        {68, "bf16"}}) {
    if (::IsProcessorFeaturePresent(number) != 0) features.emplace_back(feature);
  }
#endif
  return features;
}

// Each core's CPUs, or those of each L3 cache.
std::vector<CpuSet> cpu_sets(LOGICAL_PROCESSOR_RELATIONSHIP relation) {
  using Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;
  DWORD size = 0;
  ::GetLogicalProcessorInformationEx(relation, nullptr, &size);
  std::vector<std::byte> records(size);
  if (size == 0 || ::GetLogicalProcessorInformationEx(
                       relation, reinterpret_cast<Record*>(records.data()), &size) == 0)
    return {};
  std::vector<CpuSet> sets;
  for (DWORD at = 0; at < size;) {
    const Record& record = *reinterpret_cast<const Record*>(&records[at]);
    at += record.Size;
    if (relation == RelationCache && record.Cache.Level != 3) continue;
    const GROUP_AFFINITY& cpus =
        relation == RelationCache ? record.Cache.GroupMask : record.Processor.GroupMask[0];
    sets.emplace_back(cpus.Group, cpus.Mask);
  }
  return sets;
}

void count_cores(Cpus& cpus) {
  const auto cores = cpu_sets(RelationProcessorCore);
  if (cores.empty()) return;
  cpus.physical = static_cast<int>(cores.size());
  // A cache that spans several groups names only its first here.
  const int fast = cores.back().first == 0 ? cores_touching(cores, cpu_sets(RelationCache)) : 0;
  if (fast > 0 && fast < *cpus.physical) cpus.performance = fast;
}

// DXGI leaves them out. Windows lists them in the device class ComputeAccelerator.
std::vector<Hardware> npus() {
  constexpr GUID kClass{
      0xf01a9d53, 0x3ff6, 0x48d2, {0x9f, 0x97, 0xc8, 0xa7, 0x00, 0x4b, 0xe1, 0x0c}};
  const HDEVINFO list = ::SetupDiGetClassDevsW(&kClass, nullptr, nullptr, DIGCF_PRESENT);
  if (list == INVALID_HANDLE_VALUE) return {};
  std::vector<Hardware> found;
  SP_DEVINFO_DATA device{};
  device.cbSize = sizeof device;
  const auto property = [&](DWORD which) {
    std::array<wchar_t, 1024> text{};
    ::SetupDiGetDeviceRegistryPropertyW(list, &device, which, nullptr,
                                        reinterpret_cast<BYTE*>(text.data()),
                                        sizeof text - sizeof(wchar_t), nullptr);
    return os::narrow(text.data());
  };
  while (::SetupDiEnumDeviceInfo(list, static_cast<DWORD>(found.size()), &device) != 0)
    found.push_back(npu_named(property(SPDRP_HARDWAREID), property(SPDRP_DEVICEDESC)));
  ::SetupDiDestroyDeviceInfoList(list);
  return found;
}

// In the order of EnumAdapters1, by which DirectML's device_id counts.
std::vector<Adapter> dxgi_adapters() {
  const auto library = os::Library::from_system("dxgi.dll");
  auto* create =
      library ? library->function<decltype(::CreateDXGIFactory1)>("CreateDXGIFactory1") : nullptr;
  IDXGIFactory1* factory = nullptr;
  if (create == nullptr || FAILED(create(IID_PPV_ARGS(&factory)))) return {};
  std::vector<Adapter> adapters;
  for (IDXGIAdapter1* adapter = nullptr;
       SUCCEEDED(factory->EnumAdapters1(static_cast<UINT>(adapters.size()), &adapter));) {
    DXGI_ADAPTER_DESC1 facts{};
    const bool is_known = SUCCEEDED(adapter->GetDesc1(&facts));
    adapter->Release();
    adapters.push_back({os::narrow(facts.Description), facts.VendorId, facts.DeviceId,
                        !is_known || (facts.Flags & DXGI_ADAPTER_FLAG_SOFTWARE) != 0});
  }
  factory->Release();
  return adapters;
}

}  // namespace

void read_hardware(Host& host, const std::vector<fs::path>& library_folders) {
  host.cpus.name = processor_name();
  host.cpus.logical = logical_cpus();
  host.cpus.instruction_set = cpu_features();
  count_cores(host.cpus);
  host.devices = hardware_among(dxgi_adapters());
  append(host.devices, npus());
  detect_accelerators(host, library_folders);
}

// A job's mask shows in its processes'. A mask covers one group of 64, and a whole one limits
// nothing.
void read_affinity(Cpus& cpus) {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (::GetProcessAffinityMask(::GetCurrentProcess(), &own, &all) == 0) return;
  cpus.affinity = own == 0 || own == all ? cpus.logical : std::popcount(own);
  if (cpus.affinity >= cpus.logical) return;
  if (const int cores = cores_touching(cpu_sets(RelationProcessorCore), {{0, own}}); cores > 0)
    cpus.affinity_cores = cores;
}

std::optional<double> current_quota() {
  // JOBOBJECT_CPU_RATE_CONTROL_INFORMATION, of which MinGW's headers lack the newer members.
  struct {
    DWORD flags;
    DWORD rate;
  } control{};
  if (::QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &control,
                                  sizeof control, nullptr) == 0)
    return std::nullopt;
  return quota_of_job(control.flags, control.rate, logical_cpus());
}

}  // namespace whereon::host
