// A report from its JSON, which users store and child processes send.
#include <whereon/report.hpp>

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace whereon {
namespace {

using Strings = std::vector<std::string>;

template <class Enum>
Enum enum_named(const Json& name, Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name == to_string(static_cast<Enum>(i))) return static_cast<Enum>(i);
  }
  throw Error(ErrorCode::config, strf("the report has the unknown value {}", show(name)));
}

ProviderReport read_provider(const Json& json) {
  if (json.at("status") != "active") {
    return {json.at("name"),
            Failure{enum_named(json.at("reason"), Reason::run_failed),
                    json.at("causes").get<Strings>(), json.at("hints").get<Strings>()}};
  }
  const Json& device = json.at("device");
  const Json& kind = device.at("kind");
  return {json.at("name"),
          std::nullopt,
          json.at("options").get<Entries>(),
          {optional_at<std::string>(device, "name"),
           kind.is_null() ? std::nullopt : std::optional(enum_named(kind, DeviceKind::npu)),
           optional_at<bool>(device, "software"), optional_at<std::string>(device, "driver"),
           optional_at<bool>(device, "tf32"), device.at("libraries").get<Strings>()}};
}

RuntimeReport read_runtime(const Json& json) {
  return {json.at("provisioning"),
          optional_at<std::string>(json, "dylib_path"),
          optional_at<fs::path>(json, "library").value_or(""),
          optional_at<std::string>(json, "build_info").value_or(""),
          optional_at<std::string>(json, "version"),
          json.at("version_string"),
          optional_at<int>(json, "api_version").value_or(0),
          json.at("offers").get<Strings>()};
}

AppliedSettings read_settings(const Json& json) {
  AppliedSettings settings{json.at("policy")};
  for_each_tuning_field(
      [&]<class T>(const char* key, T& field) { field = optional_at<T>(json, key).value_or(T()); },
      settings);
  return settings;
}

ModelReport read_model(const Json& json) {
  const Json& file = json.at("model");
  ModelReport model{.path = optional_at<fs::path>(file, "path"),
                    .digest = file.at("digest"),
                    .size_bytes = file.at("size_bytes"),
                    .precision = optional_at<std::string>(json, "precision"),
                    .fingerprint = json.at("fingerprint")};
  if (!json.at("placement").is_null()) {
    auto& placement = model.placement.emplace();
    for (const auto& [provider, share] : json.at("placement").items()) {
      placement.push_back({provider, share.at("nodes"),
                           optional_at<std::map<std::string, std::size_t>>(share, "ops"),
                           optional_at<std::size_t>(share, "pieces")});
    }
  }
  for (const Json& output : json.at("outputs"))
    output.at("shape").get_to(
        model.outputs.emplace_back(OutputReport{output.at("name"), output.at("dtype")}).shape);
  if (const auto cache = optional_at<Json>(json, "cache")) {
    model.cache = {cache->at("status"), optional_at<std::string>(*cache, "kind"),
                   optional_at<fs::path>(*cache, "entry")};
  }
  if (const auto profile = optional_at<Json>(json, "profile")) {
    model.profile = {profile->at("aim"), optional_at<fs::path>(*profile, "file").value_or(""),
                     profile->at("settings").get<Entries>()};
  }
  return model;
}

Report read_report(const Json& json) {
  if (json.at("schema") != 1) {
    throw Error(ErrorCode::config,
                strf("report schema {} is not supported; this version reads schema 1",
                     show(json.at("schema"))),
                {}, {"upgrade whereon"});
  }
  Report report{.os = json.at("os"),
                .arch = json.at("arch"),
                .backend = json.at("backend"),
                .accelerator_requested = json.at("accelerator_requested"),
                .settings = read_settings(json.at("settings"))};
  for (const Json& each : json.at("providers")) report.providers.push_back(read_provider(each));
  if (const Json& runtime = json.at(report.backend); !runtime.is_null())
    report.runtime = read_runtime(runtime);
  for (const Json& each : json.at("rejected_libraries")) {
    report.rejected_libraries.push_back({optional_at<fs::path>(each, "library").value_or(""),
                                         each.at("source"), each.at("reason")});
  }
  for (const Json& each : json.at("diagnostics")) {
    report.diagnostics.push_back(
        {enum_named(each.at("level"), Level::error), each.at("code"), each.at("message")});
  }
  if (!json.at("model").is_null()) report.model = read_model(json);
  return report;
}

}  // namespace

Report Report::from_json(std::string_view text) {
  try {
    return read_report(parse_json(text, {ErrorCode::config, SIZE_MAX}));
  } catch (const Json::exception& error) {
    throw Error(ErrorCode::config, "not a whereon report", {error.what()});
  }
}

}  // namespace whereon
