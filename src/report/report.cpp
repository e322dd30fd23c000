#include <whereon/report.hpp>

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace whereon {
namespace {

constexpr int kSchema = 1;

Json path_or_null(const std::optional<fs::path>& path) { return path ? Json(utf8(*path)) : Json(); }

Json provider_json(const ProviderReport& provider) {
  if (const auto& failure = provider.failure) {
    return {{"name", provider.name},
            {"status", "unavailable"},
            {"reason", to_string(failure->reason)},
            {"detail", join(failure->causes, "; ")},
            {"hint", failure->hints.empty() ? Json() : Json(join(failure->hints, "; "))},
            {"causes", failure->causes},
            {"hints", failure->hints}};
  }
  const Device& device = provider.device;
  return {{"name", provider.name},
          {"status", "active"},
          {"options", provider.options},
          {"device",
           {{"name", or_null(device.name)},
            {"kind", device.kind ? Json(to_string(*device.kind)) : Json()},
            {"software", or_null(device.software)},
            {"driver", or_null(device.driver)},
            {"tf32", or_null(device.tf32)},
            {"libraries", device.libraries}}}};
}

Json runtime_json(const RuntimeReport& runtime) {
  return {{"provisioning", runtime.provisioning},
          {"dylib_path", or_null(runtime.dylib_path)},
          {"library", utf8(runtime.library)},
          {"build_info", runtime.api_version != 0 ? Json(runtime.build_info) : Json()},
          {"version", or_null(runtime.version)},
          {"version_string", runtime.version_string},
          {"api_version", runtime.api_version != 0 ? Json(runtime.api_version) : Json()},
          {"offers", runtime.offers}};
}

Json placement_json(const Placement& placement) {
  Json json = Json::object();
  for (const auto& share : placement) {
    json[share.provider] = {{"nodes", share.nodes}, {"ops", or_null(share.ops)}};
    if (share.pieces) json[share.provider]["pieces"] = *share.pieces;
  }
  return json;
}

Json output_json(const OutputReport& output) {
  Json shape;
  if (output.shape) {
    shape = Json::array();
    for (const auto& size : *output.shape) shape.push_back(or_null(size));
  }
  return {{"name", output.name}, {"dtype", output.dtype}, {"shape", shape}};
}

void add_model(Json& json, const ModelReport& model) {
  json["model"] = {{"path", path_or_null(model.path)},
                   {"digest", model.digest},
                   {"size_bytes", model.size_bytes}};
  json["precision"] = or_null(model.precision);
  json["placement"] = model.placement ? placement_json(*model.placement) : Json();
  json["fingerprint"] = model.fingerprint;
  json["outputs"] = Json::array();
  for (const auto& output : model.outputs) json["outputs"].push_back(output_json(output));
  json["cache"] = {{"status", model.cache.status},
                   {"kind", or_null(model.cache.kind)},
                   {"entry", path_or_null(model.cache.entry)}};
  if (const auto& profile = model.profile) {
    json["profile"] = {
        {"aim", profile->aim}, {"file", utf8(profile->file)}, {"settings", profile->settings}};
  }
}

}  // namespace

std::string_view version() { return WHEREON_VERSION; }

std::string ProviderNodes::describe_ops(std::size_t most) const {
  if (!ops) return {};
  std::vector<std::pair<std::string, std::size_t>> sorted(ops->begin(), ops->end());
  std::ranges::stable_sort(sorted,
                           [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<std::string> parts;
  for (const auto& [op, count] : sorted) {
    if (parts.size() == most) return strf("{} and {} more", join(parts), sorted.size() - most);
    parts.push_back(strf("{} ×{}", op, count));
  }
  return join(parts);
}

std::vector<std::string> Report::active() const {
  std::vector<std::string> names;
  for (const auto& provider : providers) {
    if (!provider.failure) names.push_back(provider.name);
  }
  return names;
}

std::optional<std::string> Report::accelerator_registered() const {
  const auto names = active();
  return names.empty() ? std::nullopt : std::optional(names.front());
}

std::string Report::to_json() const {
  Json json = {{"schema", kSchema},
               {"whereon_version", version()},
               {"os", os},
               {"arch", arch},
               {"backend", backend},
               {"accelerator_requested", accelerator_requested},
               {"accelerator_registered", or_null(accelerator_registered())},
               {"active", active()},
               {"providers", Json::array()},
               {"ort", nullptr}};
  for (const auto& provider : providers) json["providers"].push_back(provider_json(provider));
  json[backend] = runtime ? runtime_json(*runtime) : Json();
  json["rejected_libraries"] = Json::array();
  for (const auto& [library, source, reason] : rejected_libraries) {
    json["rejected_libraries"].push_back(
        {{"library", utf8(library)}, {"source", source}, {"reason", reason}});
  }
  json["settings"] = settings_json(settings);
  json["diagnostics"] = diagnostics_json(diagnostics);
  for (const char* field :
       {"model", "precision", "placement", "fingerprint", "outputs", "cache", "profile"}) {
    json[field] = nullptr;
  }
  if (model) add_model(json, *model);
  return dump(json);
}

}  // namespace whereon
