// A report from its JSON, which users store and child processes send.
#include "report/json.hpp"

namespace whereon {
namespace {

using Strings = std::vector<std::string>;

ProviderReport read_provider(const Json& json) {
  if (json.at("status") != "active") {
    return {json.at("name"), Failure{json.at("reason"), json.at("causes").get<Strings>(),
                                     json.at("hints").get<Strings>()}};
  }
  return {json.at("name"), std::nullopt, json.at("options").get<Entries>(),
          json.at("device").get<Device>()};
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
  ModelReport model{
      .path = optional_at<fs::path>(file, "path"),
      .digest = file.at("digest"),
      .size_bytes = file.at("size_bytes"),
      .precision = optional_at<std::string>(json, "precision"),
      .fingerprint = optional_at<std::string>(json, "fingerprint").value_or(""),
      .outputs = json.at("outputs").get<std::vector<OutputReport>>(),
      .cache = optional_at<CacheReport>(json, "cache").value_or(CacheReport()),
      .profile = optional_at<ProfileReport>(json, "profile"),
      .numerics = optional_at<Numerics>(json, "numerics"),
      .influences = optional_at<Entries>(json, "influences").value_or(Entries()),
      .tuned = optional_at<TunedReport>(json, "tuned"),
      .expected_outputs = optional_at<ExpectedOutputsReport>(json, "expected_outputs")};
  if (!json.at("placement").is_null()) {
    auto& placement = model.placement.emplace();
    for (const auto& [provider, share] : json.at("placement").items()) {
      placement.push_back({provider, share.at("nodes"),
                           optional_at<std::map<std::string, std::size_t>>(share, "ops"),
                           optional_at<std::size_t>(share, "pieces")});
    }
  }
  return model;
}

Report read_report(const Json& json) {
  expect_schema("report", json.at("schema"));
  Report report{.os = json.at("os"),
                .arch = json.at("arch"),
                .backend = json.at("backend"),
                .accelerator_requested = json.at("accelerator_requested"),
                .settings = read_settings(json.at("settings"))};
  for (const Json& each : json.at("providers")) report.providers.push_back(read_provider(each));
  if (const Json& runtime = json.at(report.backend); !runtime.is_null())
    report.runtime = read_runtime(runtime);
  json.at("rejected_libraries").get_to(report.rejected_libraries);
  json.at("diagnostics").get_to(report.diagnostics);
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
