#include "os/windows/windows.hpp"
// This needs windows.h first.
#include <dxgi.h>

#include "core/text.hpp"
#include "host/inspect.hpp"
#include "os/library.hpp"
#include "os/system.hpp"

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

std::optional<int> physical_cores() {
  using Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;
  DWORD size = 0;
  ::GetLogicalProcessorInformationEx(RelationProcessorCore, nullptr, &size);
  std::vector<std::byte> records(size);
  if (size == 0 ||
      ::GetLogicalProcessorInformationEx(RelationProcessorCore,
                                         reinterpret_cast<Record*>(records.data()), &size) == 0)
    return std::nullopt;
  int cores = 0;
  for (DWORD at = 0; at < size; at += reinterpret_cast<const Record*>(&records[at])->Size) ++cores;
  return cores;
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
  host.cpus.physical = physical_cores();
  host.devices = hardware_among(dxgi_adapters());
  detect_accelerators(host, library_folders);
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
  return quota_of_job(control.flags, control.rate, os::logical_cpus());
}

}  // namespace whereon::host
