#include "tuned/form.hpp"

#include "core/text.hpp"
#include "core/within.hpp"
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

Form read_form(const fs::path& folder, const model::ModelFile& original, bool checks_digest) try {
  const std::string file = utf8(folder / kFormFile);
  const std::string text = read_file(folder / kFormFile, kLargestForm, ErrorCode::config);
  const Json json = within(file, [&] { return parse_json(text, ErrorCode::config); });
  within(file, [&] { expect_schema("tuned form", json.at("schema")); });
  const Settings settings =
      within(file, [&] { return Settings::from_json(dump(json.at("settings"))); });
  Form form{.measured = json.at("measured"),
            .profile = {json.at("aim"), settings, folder / kFormFile,
                        json.at("measured_on").get<std::string>()},
            .is_sibling = json.at("variant") == "sibling",
            .cpus = json.at("cpus")};
  if (form.measured.original_digest != original.digest()) {
    throw Error(ErrorCode::config,
                strf("{} was made from another model, {}", file, form.measured.original_digest));
  }
  if (json.at("variant") != "named") form.model.emplace(folder / kModelFile);
  if (form.model && checks_digest && form.model->digest() != json.at("digest").get<std::string>())
    throw Error(ErrorCode::config,
                strf("{} is not the file that was measured", form.model->label()));
  return form;
} catch (const Json::exception& error) {
  throw Error(ErrorCode::config, strf("{} is damaged", utf8(folder / kFormFile)), {error.what()});
}

void write_form(const fs::path& folder, const Form& form) {
  std::error_code ignored;  // writing the files will tell
  fs::create_directories(folder, ignored);
  Json digest;
  if (form.model) {
    digest = form.model->digest();  // first, since the copy is held to it
    form.model->copy_to(folder / kModelFile);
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

fs::path folder_in(const fs::path& tuned_dir, const std::string& original_digest) {
  return tuned_dir / original_digest.substr(original_digest.find(':') + 1);
}

std::optional<Form> find(const model::ModelFile& original, const Settings& settings,
                         const Host& host) {
  if (settings.tuned_dir) {
    const fs::path folder = folder_in(*settings.tuned_dir, original.digest());
    return is_folder(folder) ? std::optional(read_form(fs::absolute(folder), original, true))
                             : std::nullopt;
  }
  const auto cache = cache::store_for(settings);
  if (!cache) return std::nullopt;
  const auto [entry, damage] = cache->find(key_for(original, host));
  if (damage) {
    throw Error(ErrorCode::config, strf("its {} or {} in {} was damaged: {}", kFormFile, kModelFile,
                                        utf8(cache->root()), *damage));
  }
  return entry ? std::optional(read_form(entry->files(), original, false)) : std::nullopt;
}

fs::path store(const Form& form, const model::ModelFile& original, const Settings& settings,
               const Host& host) {
  const cache::Store cache(settings);
  const auto scratch = cache.scratch();
  write_form(scratch->path() / "files", form);
  return cache.add(key_for(original, host), scratch->path() / "files", /*replace=*/true).files() /
         kFormFile;
}

void export_to(const fs::path& tuned_dir, const Form& form) try {
  const fs::path folder = folder_in(tuned_dir, form.measured.original_digest);
  fs::create_directories(tuned_dir);
  const cache::Scratch scratch(tuned_dir);
  write_form(scratch.path() / "new", form);
  if (is_present(folder)) fs::rename(folder, scratch.path() / "old");
  std::error_code error;
  fs::rename(scratch.path() / "new", folder, error);
  if (!error) return;
  if (is_present(scratch.path() / "old")) fs::rename(scratch.path() / "old", folder);
  throw std::system_error(error);
} catch (const std::system_error& error) {
  throw Error(ErrorCode::output, strf("cannot write {}", utf8(tuned_dir)),
              {error.code().message()});
}

}  // namespace whereon::tuned
