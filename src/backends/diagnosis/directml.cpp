#include "backends/diagnosis/diagnosis.hpp"

#include "core/text.hpp"
#include "os/library.hpp"
#include "providers/provider.hpp"

namespace whereon::backends {

std::variant<fs::path, Failure> load_directml(const fs::path& runtime_folder) {
  const fs::path own = runtime_folder / "DirectML.dll";
  std::string cause = strf("DirectML.dll is neither in {} nor on the system", utf8(runtime_folder));
  try {
    if (is_present(own)) return os::Library::open(own).path();
    if (const auto library = os::Library::from_system("DirectML.dll")) return library->path();
  } catch (const os::LibraryError& error) {
    cause = strf("{} cannot be loaded: {}", utf8(own), error.what());
  }
  return Failure{
      Reason::missing_library,
      {cause},
      {"keep the DirectML.dll that came with the runtime beside it; it needs Windows 10 1903"}};
}

std::variant<Device, Failure> directml_device(const Step& step, const Host& host) {
  const auto given = step.options.find("device_id");
  if (const auto kind = providers::find(step.name)->kind_from(step.options);
      kind != DeviceKind::gpu)
    return Device{.kind = kind, .software = false};
  std::vector<std::string> adapters;
  std::vector<const Hardware*> fitting;
  for (const Hardware& device : host.devices) {
    if (!device.adapter) continue;
    adapters.push_back(strf("directml:{} ({})", *device.adapter, device.name.value_or("unnamed")));
    if (given == step.options.end() || parse_integer(given->second) == *device.adapter)
      fitting.push_back(&device);
  }
  if (adapters.empty()) {
    return Failure{Reason::no_device,
                   {"Windows lists no hardware graphics adapter"},
                   {"install the GPU's driver; DirectML needs DirectX 12"}};
  }
  if (fitting.empty())
    return Failure{Reason::no_device,
                   {strf("adapter {} is not a GPU", given->second)},
                   {"available GPUs: " + join(adapters)}};
  // Without an index the runtime chooses by another list, and does not say what it took.
  return Device{fitting.size() == 1 ? fitting.front()->name : std::nullopt, DeviceKind::gpu, false};
}

}  // namespace whereon::backends
