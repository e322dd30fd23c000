#include "tools/tune/forms.hpp"

#include "core/text.hpp"
#include "registry/backends.hpp"

namespace whereon::tools {
namespace {

// In the same order, by which an application may tell its outputs apart.
bool are_alike(const std::vector<ValueInfo>& ours, const std::vector<ValueInfo>& theirs) {
  return std::ranges::equal(ours, theirs, [](const ValueInfo& a, const ValueInfo& b) {
    return a.name == b.name && a.type == b.type;
  });
}

}  // namespace

std::vector<Place> places_in(const SearchSpace& space) {
  const Settings& pinned = space.pinned;
  if (pinned.device.value_or("cpu") != "cpu" ||
      (!pinned.providers.empty() && pinned.providers.front().name != "cpu"))
    return {{"", {}, /*is_cpu=*/false}};

  const Settings cpu = pinned.providers.empty() ? Settings{.device = "cpu"} : Settings();
  std::vector<Place> places{{"", cpu}};
  if (!pinned.device && pinned.providers.empty() && !pinned.backend && space.aim != "memory") {
    for (const auto& name : space.offers) {
      if (name != "cpu" && name != "azure") places.push_back({name, {.device = name}, false});
    }
  }
  for (const auto& backend : backends::all()) {
    const std::string name(backend.name);
    if (!backend.has_bf16_on(space.host.os, space.host.arch) ||
        pinned.backend.value_or(name) != name)
      continue;
    const bool is_another = !pinned.backend && !backends::is_default(name);
    if (is_another && !pinned.custom_ops.empty()) continue;
    places.insert(places.begin() + 1,
                  {"bf16", overlay(cpu, {.backend = name, .precision = "bf16"})});
    if (is_another) places.push_back({name, overlay(cpu, {.backend = name})});
  }
  return places;
}

std::vector<ModelInfo> siblings_of(const ModelInfo& model) {
  const fs::path& path = model.path.value();
  std::vector<ModelInfo> found;
  for (const fs::path& file : list_folder(path.parent_path(), utf8(path.stem()))) {
    if (file == path || lower(utf8(file.extension())) != ".onnx") continue;
    try {
      ModelInfo other = inspect(file);
      if ((other.numerics().quantization || other.precision() == "fp16") &&
          are_alike(model.inputs, other.inputs) && are_alike(model.outputs, other.outputs))
        found.push_back(std::move(other));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): often an LFS pointer
    }
  }
  return found;
}

}  // namespace whereon::tools
