// A report as JSON, which users store and child processes send.
#include "report/json.hpp"

#include "core/text.hpp"

namespace whereon {

void to_json(Json& json, const ProviderReport& provider) {
  if (const auto& failure = provider.failure) {
    json = {{"name", provider.name},
            {"status", "unavailable"},
            {"reason", failure->reason},
            {"detail", join(failure->causes, "; ")},
            {"hint", failure->hints.empty() ? Json() : Json(join(failure->hints, "; "))},
            {"causes", failure->causes},
            {"hints", failure->hints}};
  } else {
    json = {{"name", provider.name},
            {"status", "active"},
            {"options", provider.options},
            {"device", provider.device}};
  }
}

void from_json(const Json& json, ProviderReport& provider) {
  provider.name = json.at("name");
  if (json.at("status") == "active") {
    json.at("options").get_to(provider.options);
    json.at("device").get_to(provider.device);
  } else {
    Failure& failure = provider.failure.emplace(Failure{json.at("reason")});
    json.at("causes").get_to(failure.causes);
    json.at("hints").get_to(failure.hints);
  }
}

void to_json(Json& json, const Placement& placement) {
  json = Json::object();
  for (const auto& share : placement) {
    json[share.provider] = {{"nodes", share.nodes}, {"ops", share.ops}};
    if (share.pieces) json[share.provider]["pieces"] = *share.pieces;
  }
}

void from_json(const Json& json, Placement& placement) {
  for (const auto& [provider, share] : json.items()) {
    placement.push_back({provider, share.at("nodes"),
                         optional_at<std::map<std::string, std::size_t>>(share, "ops"),
                         optional_at<std::size_t>(share, "pieces")});
  }
}

namespace {

template <class Runtime, class Visit>
void for_each_runtime_field(Runtime& runtime, const Visit& visit) {
  visit("provisioning", runtime.provisioning);
  visit("dylib_path", runtime.dylib_path);
  visit("library", runtime.library);
  visit("build_info", runtime.build_info);
  visit("version", runtime.version);
  visit("version_string", runtime.version_string);
  visit("api_version", runtime.api_version);
  visit("offers", runtime.offers);
}

// Those that stand beside "model", and are null without one.
template <class Model, class Visit>
void for_each_model_field(Model& model, const Visit& visit) {
  visit("precision", model.precision);
  visit("numerics", model.numerics);
  visit("placement", model.placement);
  visit("fingerprint", model.fingerprint);
  visit("influences", model.influences);
  visit("outputs", model.outputs);
  visit("cache", model.cache);
  visit("profile", model.profile);
  visit("tuned", model.tuned);
  visit("expected_outputs", model.expected_outputs);
}

// A field that is null, or newer than the report, keeps its default.
auto reader_of(const Json& json) {
  return [&json]<class T>(const char* key, T& field) {
    if (auto value = optional_at<T>(json, key)) field = std::move(*value);
  };
}

}  // namespace

void to_json(Json& json, const RuntimeReport& runtime) {
  for_each_runtime_field(runtime, [&](const char* key, const auto& field) { json[key] = field; });
  if (runtime.api_version == 0) json["build_info"] = json["api_version"] = nullptr;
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
               {"providers", providers},
               {"ort", nullptr}};
  json[backend] = runtime;
  json["rejected_libraries"] = rejected_libraries;
  json["settings"] = settings;
  json["diagnostics"] = diagnostics;
  const ModelReport about = model.value_or(ModelReport());
  const auto write = [&](const char* key, const Json& field) {
    json[key] = model ? field : Json();
  };
  write("model",
        {{"path", about.path}, {"digest", about.digest}, {"size_bytes", about.size_bytes}});
  for_each_model_field(about, write);
  if (about.fingerprint.empty()) json["fingerprint"] = nullptr;
  return dump(json);
}

Report Report::from_json(std::string_view text) try {
  const Json json = parse_json(text, {ErrorCode::config, SIZE_MAX});
  expect_schema("report", json.at("schema"));
  Report report{json.at("os"), json.at("arch"), json.at("backend"),
                json.at("accelerator_requested")};
  json.at("providers").get_to(report.providers);
  json.at("rejected_libraries").get_to(report.rejected_libraries);
  json.at("diagnostics").get_to(report.diagnostics);
  for_each_tuning_field(reader_of(json.at("settings")), report.settings);
  if (const Json& runtime = json.at(report.backend); !runtime.is_null())
    for_each_runtime_field(report.runtime.emplace(), reader_of(runtime));
  if (const Json& file = json.at("model"); !file.is_null()) {
    report.model = {optional_at<fs::path>(file, "path"), file.at("digest"), file.at("size_bytes")};
    for_each_model_field(*report.model, reader_of(json));
  }
  return report;
} catch (const Json::exception& error) {
  throw Error(ErrorCode::config, "not a whereon report", {error.what()});
}

}  // namespace whereon
