#include "cli/config_file.hpp"

#include <whereon/session.hpp>

#include "cli/terminal.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "os/output.hpp"

namespace whereon::cli {
namespace {

constexpr std::size_t kLargestConfigFile = 1'000'000;

bool is_json_config(const fs::path& file, std::string_view text) {
  return lower(utf8(file.extension())) == ".json" || trim(text).starts_with('{');
}

Settings portable(Settings settings) {
  settings.cache.reset();
  for (fs::path* path : settings.paths()) *path = fs::absolute(*path).lexically_normal();
  return settings;
}

std::string settings_text(const Settings& settings, bool as_json) {
  if (!as_json) return settings.to_toml();
  Json json{{"schema", 1}};
  json.update(Json(settings));
  return dump(json) + "\n";
}

// Those of `wanted` that `has` lacks, or sets otherwise.
Json differing(const Json& wanted, const Json& has) {
  Json changes = Json::object();
  for (const auto& [key, value] : wanted.items()) {
    if (has.value(key, Json()) != value) changes[key] = value;
  }
  return changes;
}

// Changes only the lines that it must, so that the user's comments and layout stay. Empty where a
// setting that changes is not written on a line of its own.
std::optional<std::string> edited(std::string_view toml, const Settings& before,
                                  const Settings& after) try {
  const Json added = differing(Json(after), Json(before));
  const Json removed = differing(Json(before), Json(after));
  std::string top;
  std::string rest;
  std::string comments;  // those above the first table belong to it
  for (const std::string_view line : split(toml, '\n')) {
    const std::string whole = std::string(line) + "\n";
    if (!rest.empty() || trim(line).starts_with('[')) {
      rest += whole;
    } else if (trim(line).empty() || trim(line).starts_with('#')) {
      comments += whole;
    } else {
      top += std::exchange(comments, {});
      if (!removed.contains(std::string(trim(line.substr(0, line.find('=')))))) top += whole;
    }
  }
  const std::string lines = Settings::from_json(dump(added)).to_toml();
  std::string text = top + lines.substr(lines.find('\n') + 1) + comments + rest;
  if (toml.ends_with('\n')) text.pop_back();
  if (overlay({}, Settings::from_toml(text)).to_json() != after.to_json()) return std::nullopt;
  return text;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

std::string config_text(Settings settings, bool as_json) {
  return settings_text(portable(std::move(settings)), as_json);
}

ConfigFile::ConfigFile(fs::path file) : file_(std::move(file)) {
  if (!is_file(file_)) return;
  try {
    text_ = decode_text(read_file(file_, kLargestConfigFile, ErrorCode::config));
    if (trim(text_).empty()) return;
    own_ = overlay(
        {}, is_json_config(file_, text_) ? Settings::from_json(text_) : Settings::from_toml(text_));
  } catch (const Error& error) {
    throw Error(ErrorCode::config,
                strf("{} is no config file that settings can be added to", utf8(file_)),
                {error.message()}, {"export to another file, or remove that one"});
  }
}

fs::path ConfigFile::folder_for(std::optional<fs::path> Settings::* key,
                                const char* extension) const {
  if (own_.*key) return (Settings::from_file(file_).*key).value();
  return fs::path(file_).replace_extension(extension);
}

// A folder that the file names elsewhere may be the user's own cache, which stays private.
void ConfigFile::open_folders_to_its_readers() const try {
  using enum fs::perms;
  const fs::perms read = fs::status(file_).permissions() & (group_read | others_read);
  const fs::perms enter = ((read & group_read) != none ? group_exec : none) |
                          ((read & others_read) != none ? others_exec : none);
  for (const auto& [folder, extension] :
       {std::pair(tuned_dir(), ".tuned"), std::pair(cache_dir(), ".cache")}) {
    const fs::path beside = fs::path(file_).replace_extension(extension);
    if (!is_folder(beside) || !is_folder(folder) || !fs::equivalent(folder, beside)) continue;
    fs::permissions(folder, read | enter, fs::perm_options::add);
    for (const auto& each : fs::recursive_directory_iterator(folder)) {
      if (!each.is_symlink())
        fs::permissions(each, each.is_directory() ? read | enter : read, fs::perm_options::add);
    }
  }
} catch (const fs::filesystem_error& error) {
  throw Error(ErrorCode::output, strf("cannot let others read {}", utf8(error.path1())),
              {error.code().message()});
}

std::string ConfigFile::write(Settings settings, const fs::path& model, bool with_cache) const {
  const bool is_new = trim(text_).empty();
  const auto given_to_model = [&] {
    return Json(
        portable(layered_settings_for(model, {.config = file_, .ignore_environment = true})));
  };
  const bool is_tuned = settings.precision == "tuned";
  if (is_tuned) {  // it is to move to another machine
    settings.cache_dir = with_cache ? std::optional(cache_dir()) : std::nullopt;
    settings.tuned_dir = tuned_dir();
  }
  const Json wanted = portable(std::move(settings));
  Settings changes =
      Settings::from_json(dump(is_new ? wanted : differing(wanted, given_to_model())));
  if (changes.tuned_dir && is_tuned)
    changes.tuned_dir = own_.tuned_dir.value_or(tuned_dir().filename());
  if (changes.cache_dir && with_cache)
    changes.cache_dir = own_.cache_dir.value_or(cache_dir().filename());

  Settings merged = own_;
  merged.models.clear();  // which an overlay would change too
  merged = overlay(merged, changes);
  merged.models = own_.models;
  const bool as_json = is_json_config(file_, text_);
  const auto in_place = as_json || is_new ? std::nullopt : edited(text_, own_, merged);
  const std::string text = in_place.value_or(settings_text(merged, as_json));
  os::write_file(file_, text);

  const Json hidden = own_.models.empty() ? Json::object() : differing(wanted, given_to_model());
  for (const auto& [key, value] : hidden.items()) {
    print_log(
        Level::warning,
        strf("a table under models in {} still sets another {} for this model", utf8(file_), key));
  }
  return text;
}

}  // namespace whereon::cli
