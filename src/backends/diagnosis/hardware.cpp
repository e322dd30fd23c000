#include "backends/diagnosis/diagnosis.hpp"

#include "core/text.hpp"
#include "os/system.hpp"

namespace whereon::backends {
namespace {

std::string container_hint(std::string_view vendor, std::string_view node = {}) {
  if (node == "/dev/nvmap")
    return "on a Jetson, start the container with: docker run --runtime nvidia";
  if (vendor == "nvidia") {
    return "start the container with the GPU: docker run --gpus all (needs the NVIDIA Container "
           "Toolkit)";
  }
  return strf("start the container with the device: docker run {}--device /dev/dri",
              vendor == "amd" ? "--device /dev/kfd " : "");
}

std::optional<Failure> hidden_by_variable(std::string_view vendor) {
  const char* variable = vendor == "nvidia" ? "CUDA_VISIBLE_DEVICES"
                         : vendor == "amd"  ? "HIP_VISIBLE_DEVICES"
                                            : nullptr;
  const auto value = variable != nullptr ? os::env(variable) : std::nullopt;
  if (!value || !(trim(*value).empty() || trim(*value).starts_with("-1"))) return std::nullopt;
  return Failure{
      Reason::no_device,
      {strf("{} is {}, which hides every GPU", variable, trim(*value).empty() ? "empty" : *value)},
      {strf("unset {}", variable)}};
}

}  // namespace

std::string vendor_label(std::string_view vendor) {
  if (vendor == "nvidia" || vendor == "amd") return upper(vendor);
  return vendor.empty() ? "" : upper(vendor.substr(0, 1)).append(vendor.substr(1));
}

std::optional<Failure> hardware_obstacle(const Host& host, std::string_view vendor) {
  if (vendor.empty()) return std::nullopt;
  if (auto hidden = hidden_by_variable(vendor)) return hidden;
  const std::string label = vendor_label(vendor);
  const auto device = std::ranges::find(host.devices, vendor, &Hardware::vendor);
  if (device == host.devices.end()) {
    Failure absent{Reason::no_device, {strf("no {} accelerator was detected", label)}};
    if (host.container) absent.hints.push_back("if the host has a GPU, " + container_hint(vendor));
    return absent;
  }
  const std::string node = device->node.value_or("");
  if (device->access == "denied") {
    return Failure{
        Reason::no_device,
        {strf("this user has no permission to open {}", node)},
        {strf("join its group and log in again: sudo usermod -aG \"$(stat -c %G {})\" \"$USER\"",
              node)}};
  }
  if (device->access != "missing") return std::nullopt;
  if (host.container) {
    return Failure{
        Reason::no_device,
        {strf("the container was started without the {} GPU: {} is missing", label, node)},
        {container_hint(vendor, node)}};
  }
  return Failure{Reason::no_device,
                 {strf("the {} driver is not installed or not loaded: {} is missing{}", label, node,
                       device->driver ? strf(", and {} has the GPU", *device->driver) : "")},
                 {vendor == "nvidia"
                      ? "install NVIDIA's driver (Ubuntu: sudo ubuntu-drivers install), and restart"
                      : strf("install {}'s compute driver, and restart", label)}};
}

}  // namespace whereon::backends
