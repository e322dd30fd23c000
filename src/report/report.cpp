#include "core/text.hpp"
#include "report/json.hpp"

namespace whereon {
namespace {

constexpr int kSchema = 1;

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
  return {{"name", provider.name},
          {"status", "active"},
          {"options", provider.options},
          {"device", device_json(provider.device)}};
}

Json placement_json(const Placement& placement) {
  Json json = Json::object();
  for (const auto& share : placement) {
    json[share.provider] = {{"nodes", share.nodes}, {"ops", share.ops}};
    if (share.pieces) json[share.provider]["pieces"] = *share.pieces;
  }
  return json;
}

void add_model(Json& json, const ModelReport& model) {
  json["model"] = {
      {"path", model.path}, {"digest", model.digest}, {"size_bytes", model.size_bytes}};
  json["precision"] = model.precision;
  json["placement"] = model.placement ? placement_json(*model.placement) : Json();
  json["fingerprint"] = model.fingerprint;
  json["outputs"] = Json::array();
  for (const auto& [name, dtype, shape] : model.outputs)
    json["outputs"].push_back({{"name", name}, {"dtype", dtype}, {"shape", shape}});
  json["cache"] = {
      {"status", model.cache.status}, {"kind", model.cache.kind}, {"entry", model.cache.entry}};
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

Json device_json(const Device& device) {
  return {
      {"name", device.name},         {"kind", device.kind ? Json(to_string(*device.kind)) : Json()},
      {"software", device.software}, {"driver", device.driver},
      {"tf32", device.tf32},         {"libraries", device.libraries}};
}

Json runtime_json(const std::optional<RuntimeReport>& runtime) {
  if (!runtime) return {};
  return {{"provisioning", runtime->provisioning},
          {"dylib_path", runtime->dylib_path},
          {"library", runtime->library},
          {"build_info", runtime->api_version != 0 ? Json(runtime->build_info) : Json()},
          {"version", runtime->version},
          {"version_string", runtime->version_string},
          {"api_version", runtime->api_version != 0 ? Json(runtime->api_version) : Json()},
          {"offers", runtime->offers}};
}

Json rejected_json(const std::vector<RejectedLibrary>& libraries) {
  Json list = Json::array();
  for (const auto& [library, source, reason] : libraries)
    list.push_back({{"library", library}, {"source", source}, {"reason", reason}});
  return list;
}

Json report_json(const std::optional<Report>& report) {
  return report ? Json::parse(report->to_json()) : Json();
}

std::string Report::to_json() const {
  Json json = {{"schema", kSchema},
               {"whereon_version", version()},
               {"os", os},
               {"arch", arch},
               {"backend", backend},
               {"accelerator_requested", accelerator_requested},
               {"accelerator_registered", accelerator_registered()},
               {"active", active()},
               {"providers", Json::array()},
               {"ort", nullptr}};
  for (const auto& provider : providers) json["providers"].push_back(provider_json(provider));
  json[backend] = runtime_json(runtime);
  json["rejected_libraries"] = rejected_json(rejected_libraries);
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
