#include "tuned/form.hpp"

#include "core/text.hpp"
#include "os/output.hpp"
#include "report/json.hpp"

namespace whereon::tuned {
namespace {

constexpr cache::Kind kTuned{"tuned", /*is_pinned=*/true};
constexpr const char* kFormFile = "tuned.json";
constexpr const char* kModelFile = "model.onnx";
constexpr std::size_t kLargestForm = 10'000'000;

// Without the runtime: the command's own and the application's need not be the same.
cache::Key key_for(const model::ModelFile& original, const Host& host) {
  std::vector<std::string> devices;
  for (const Hardware& device : host.devices) devices.push_back(device.pci_id.value_or("?"));
  return {kTuned,
          original,
          {{"cpu", strf("{} {} {}: {}", host.os, host.arch, host.cpus.name.value_or("?"),
                        join(host.cpus.instruction_set, " "))},
           {"devices", join(devices)}}};
}

std::string folder_name(const std::string& digest) { return digest.substr(digest.find(':') + 1); }

Form read_form(const fs::path& folder, bool checks_digest) try {
  const Json json =
      parse_json(read_file(folder / kFormFile, kLargestForm, ErrorCode::config), ErrorCode::config);
  expect_schema("tuned form", json.at("schema"));
  Form form{.measured = json.at("measured"),
            .profile = {json.at("aim"), Settings::from_json(dump(json.at("settings"))),
                        folder / kFormFile, json.at("measured_on").get<std::string>()},
            .is_sibling = json.at("variant") == "sibling",
            .cpus = json.at("cpus")};
  if (json.at("variant") != "named") form.model = folder / kModelFile;
  if (form.model && checks_digest &&
      model::ModelFile(*form.model).digest() != json.at("digest").get<std::string>())
    throw Error(ErrorCode::config, strf("{} is not the file that was measured", utf8(*form.model)));
  return form;
} catch (const Json::exception& error) {
  throw Error(ErrorCode::config, strf("{} is damaged", utf8(folder / kFormFile)), {error.what()});
}

void write_form(const fs::path& folder, const Form& form) {
  std::error_code ignored;  // writing the files will tell
  fs::create_directories(folder, ignored);
  Json digest;
  if (form.model) {
    const model::ModelFile file(*form.model);
    file.copy_to(folder / kModelFile);
    digest = file.digest();
  }
  const Json json = {{"schema", 1},
                     {"variant", !form.model       ? "named"
                                 : form.is_sibling ? "sibling"
                                                   : "derived"},
                     {"digest", digest},
                     {"aim", form.profile.aim},
                     {"settings", form.profile.settings},
                     {"measured_on", form.profile.measured_on},
                     {"cpus", form.cpus},
                     {"measured", form.measured}};
  os::write_file(folder / kFormFile, dump(json) + "\n");
}

}  // namespace

std::string cpus_text(const Settings& settings, const Host& host) {
  return strf("{} for {}", host.cpus.allowed, count_of(settings.workers.value_or(1), "worker"));
}

std::optional<Form> find(const model::ModelFile& original, const Settings& settings,
                         const Host& host) {
  if (settings.tuned_dir) {
    const fs::path folder = *settings.tuned_dir / folder_name(original.digest());
    return is_folder(folder) ? std::optional(read_form(fs::absolute(folder), true)) : std::nullopt;
  }
  const auto cache = cache::store_for(settings);
  if (!cache) return std::nullopt;
  const auto [entry, damage] = cache->find(key_for(original, host));
  if (damage) throw Error(ErrorCode::config, *damage);
  return entry ? std::optional(read_form(entry->files(), false)) : std::nullopt;
}

fs::path store(const Form& form, const model::ModelFile& original, const Settings& settings,
               const Host& host) {
  const cache::Store cache(settings);
  const auto scratch = cache.scratch();
  write_form(scratch->path() / "files", form);
  return cache.add(key_for(original, host), scratch->path() / "files", /*replace=*/true).files() /
         kFormFile;
}

void export_to(const fs::path& tuned_dir, const Form& form) {
  write_form(tuned_dir / folder_name(form.measured.original_digest), form);
}

}  // namespace whereon::tuned
