#include "tuned/record.hpp"

#include "core/text.hpp"
#include "core/within.hpp"
#include "report/json.hpp"

namespace whereon::tuned {
namespace {

constexpr int kRecordFormat = 2;
constexpr std::size_t kLargestRecord = 10'000'000;

Record choice_from(const Json& json, const fs::path& file) {
  Record record{{json.at("aim"), Settings::from_json(dump(json.at("settings"))), file,
                 optional_at<std::string>(json, "measured_on"), json.value("cpus", ""),
                 optional_at<TunedReport>(json, "measured")}};
  if (const std::string variant = json.value("variant", "named"); variant != "named") {
    record.model = {variant == "sibling" ? Variant::Origin::sibling : Variant::Origin::derived,
                    file.parent_path() / to_path(json.value("folder", "")).filename() / kModelFile};
    record.digest = json.at("digest");
  }
  return record;
}

}  // namespace

// A version that knows of no second choice reads the first all the same.
Record parse(std::string_view text, const fs::path& file) try {
  const Json json = parse_json(text, ErrorCode::config);
  if (const Json& schema = json.at("schema"); schema != 1 && schema != kRecordFormat) {
    throw Error(ErrorCode::config, strf("its schema {} is not supported", dump(schema)), {},
                {"upgrade whereon"});
  }
  Record record = choice_from(json, file);
  if (!record.form || !json.contains("second_choice")) return record;
  record.second = std::make_shared<Record>(choice_from(json.at("second_choice"), file));
  if (record.second->form) return record;
  throw Error(ErrorCode::config, "it is damaged", {"its second choice was not measured"});
} catch (const Json::exception& error) {
  throw Error(ErrorCode::config, "it is damaged", {error.what()});
}

Record read(const fs::path& file) {
  const std::string text = read_file(file, kLargestRecord, ErrorCode::config);
  Record record = within(utf8(file), [&] { return parse(text, file); });
  for (Record* choice : choices_in(record)) {
    if (auto& model = choice->model)
      model->precision = model::precision_of(choice->weights.emplace(model->path.value()).info());
  }
  return record;
}

Json json_of(const Record& record, const Entries& folders) {
  Json json = {{"schema", kRecordFormat},     {"aim", record.aim},
               {"settings", record.settings}, {"measured_on", record.measured_on},
               {"cpus", record.cpus},         {"measured", record.form}};
  if (record.model) {
    json["variant"] = record.model->origin == Variant::Origin::sibling ? "sibling" : "derived";
    json["digest"] = record.weights.value().digest();
    json["folder"] = folders.at(record.weights->digest());
  }
  if (record.second) json["second_choice"] = json_of(*record.second, folders);
  return json;
}

}  // namespace whereon::tuned
