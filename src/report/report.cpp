#include "core/text.hpp"
#include "report/json.hpp"

namespace whereon {
namespace {

Json provider_json(const ProviderReport& provider) {
  if (const auto& failure = provider.failure) {
    return {{"name", provider.name},
            {"status", "unavailable"},
            {"reason", failure->reason},
            {"detail", join(failure->causes, "; ")},
            {"hint", failure->hints.empty() ? Json() : Json(join(failure->hints, "; "))},
            {"causes", failure->causes},
            {"hints", failure->hints}};
  }
  return {{"name", provider.name},
          {"status", "active"},
          {"options", provider.options},
          {"device", provider.device}};
}

Json placement_json(const Placement& placement) {
  Json json = Json::object();
  for (const auto& share : placement) {
    json[share.provider] = {{"nodes", share.nodes}, {"ops", share.ops}};
    if (share.pieces) json[share.provider]["pieces"] = *share.pieces;
  }
  return json;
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

void to_json(Json& json, const RuntimeReport& runtime) {
  json = {{"provisioning", runtime.provisioning},
          {"dylib_path", runtime.dylib_path},
          {"library", runtime.library},
          {"build_info", runtime.api_version != 0 ? Json(runtime.build_info) : Json()},
          {"version", runtime.version},
          {"version_string", runtime.version_string},
          {"api_version", runtime.api_version != 0 ? Json(runtime.api_version) : Json()},
          {"offers", runtime.offers}};
}

std::string Report::to_json() const {
  Json json = {{"schema", 1},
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
  json[backend] = runtime;
  json["rejected_libraries"] = rejected_libraries;
  json["settings"] = settings;
  json["diagnostics"] = diagnostics;
  json["model"] = model ? Json{{"path", model->path},
                               {"digest", model->digest},
                               {"size_bytes", model->size_bytes}}
                        : Json();
  json["precision"] = model ? Json(model->precision) : Json();
  json["numerics"] = model ? Json(model->numerics) : Json();
  json["placement"] = model && model->placement ? placement_json(*model->placement) : Json();
  json["fingerprint"] = model && !model->fingerprint.empty() ? Json(model->fingerprint) : Json();
  json["influences"] = model ? Json(model->influences) : Json();
  json["outputs"] = model ? Json(model->outputs) : Json();
  json["cache"] = model ? Json(model->cache) : Json();
  json["profile"] = model ? Json(model->profile) : Json();
  json["tuned"] = model ? Json(model->tuned) : Json();
  json["expected_outputs"] = model ? Json(model->expected_outputs) : Json();
  return dump(json);
}

}  // namespace whereon
