#include "settings/layers.hpp"

#include <utility>

#include "core/text.hpp"
#include "core/within.hpp"
#include "providers/provider.hpp"
#include "settings/keys.hpp"
#include "settings/normalise.hpp"

namespace whereon {
namespace settings {
namespace {

constexpr std::size_t kLargestConfig = 1'000'000;
constexpr std::string_view kDigestStart = "xxh128:";

// Expands "~", and takes relative paths from `base`.
void anchor_paths(Settings& layer, const fs::path& base, const fs::path& home) {
  for (fs::path* path : layer.paths()) {
    const bool in_home = !path->empty() && *path->begin() == "~" && !home.empty();
    *path = in_home ? home / path->lexically_relative("~") : base / *path;
  }
}

// In "C:\temp\new" both backslashes are escapes, and the file is valid.
void expect_no_escapes(const fs::path& path) {
  if (utf8(path).find_first_of("\b\t\n\f\r\x1b") == std::string::npos) return;
  throw Error(ErrorCode::config, strf("the path {} has a control character", quote(utf8(path))),
              {"between double quotes, a backslash starts an escape"},
              {"write the path with forward slashes, or with each backslash doubled"});
}

// A variable holds a whole list, where a flag is repeated.
Names entries_of(std::string_view key, std::string_view value, char path_separator) {
  if (key == "plugins" || key == "custom_ops") return split(value, path_separator);
  const bool is_list = key == "options" || key == "session_options";
  return is_list && !trim(value).starts_with('{') ? split(value, ';') : Names{value};
}

Settings read_environment(const Environment& environment, std::vector<Diagnostic>& diagnostics) {
  Settings layer;
  for (const auto& [variable, value] : environment.variables) {
    if (trim(value).empty()) continue;
    const std::string key = key_name(variable.substr(kEnvPrefix.size()));
    // Others use the prefix too: Kubernetes sets WHEREON_PORT for a service of that name. So only
    // what looks like a slip for a setting is an error.
    if (name_hints(key, names_of(flat_keys())).size() < 2) {
      diagnostics.push_back({Level::info, "variable_ignored", variable + " is not a setting"});
      continue;
    }
    within(variable, [&, &text = value] {
      for (const auto entry : entries_of(key, text, environment.path_separator)) {
        if (!trim(entry).empty()) layer.set(key, entry);
      }
      normalise(layer);  // here, so that an error names its variable
    });
  }
  return normalise(std::move(layer));
}

// As in ONNX Runtime, 0 stands for the default.
std::optional<int> count_in(const char* variable, const Environment& environment,
                            std::vector<Diagnostic>& diagnostics) {
  const auto found = environment.runtime_variables.find(variable);
  if (found == environment.runtime_variables.end() || found->second.empty()) return std::nullopt;
  const std::int64_t count = parse_integer(trim(found->second)).value_or(-1);
  if (count < 0 || count > kMostThreads) {
    diagnostics.push_back({Level::warning, "variable_ignored",
                           strf("{} is ignored: it must be between 0 and {}, not {}", variable,
                                kMostThreads, quote(found->second))});
  }
  return count > 0 && count <= kMostThreads ? std::optional(static_cast<int>(count)) : std::nullopt;
}

template <class T>
void override_with(std::optional<T>& base, const std::optional<T>& top) {
  if (top) base = top;
}

template <class T>
void override_with(std::vector<T>& base, const std::vector<T>& top) {
  if (!top.empty()) base = top;
}

void merge(Settings& base, const Settings& top);

template <class T>
void override_with(std::map<std::string, T>& base, const std::map<std::string, T>& top) {
  for (const auto& [key, value] : top) {
    if constexpr (std::is_same_v<T, Options>) {
      override_with(base[key], value);
    } else if constexpr (std::is_same_v<T, Settings>) {
      merge(base[key], value);
    } else {
      base[key] = value;
    }
  }
}

// An index or an option inside a later choice wins over an earlier layer's `options`.
void forget_options_set_by(const ProviderChoice& choice, Settings& base) {
  const auto [name, index] = IndexedName::parse(choice.name);
  const auto earlier = base.options.find(name);
  if (earlier == base.options.end()) return;
  for (const auto& [key, value] : choice.options) earlier->second.erase(key);
  if (const auto* provider = providers::find(name); provider != nullptr && index) {
    earlier->second.erase(std::string(provider->index_option));
  }
}

// The options in a list of providers, such as an application's `device_id`, outlive that list for
// the providers that `top` may still choose.
void keep_options_of_the_list(Settings& base, const Settings& top) {
  std::vector<IndexedName> chosen;
  for (const auto& choice : top.providers) chosen.push_back(IndexedName::parse(choice.name));
  if (chosen.empty()) chosen.push_back(IndexedName::parse(top.device.value_or("")));
  const std::string& first = chosen.front().name;
  const bool is_open = contains(Names{"auto", "gpu", "npu"}, first);
  for (const ProviderChoice& choice : base.providers) {
    const std::string name = IndexedName::parse(choice.name).name;
    const auto* provider = providers::find(name);
    const auto again = std::ranges::find(chosen, name, &IndexedName::name);
    if (name == "cpu" || (again == chosen.end() && (!is_open || provider == nullptr))) continue;
    Entries aimed;  // what the later choice decides
    if (provider != nullptr && provider->aim != nullptr) {
      provider->aim(aimed,
                    is_open && first != "auto" ? std::optional(DeviceKind::gpu) : std::nullopt,
                    again != chosen.end() ? again->index : std::nullopt);
    }
    for (const auto& [key, value] : choice.options) {
      if (!aimed.contains(key)) base.options[name].emplace(key, value);
    }
  }
}

void merge(Settings& base, const Settings& top) {
  if (!base.models.empty()) {  // a later layer wins over these too
    Settings for_all = top;
    for_all.models.clear();
    for_all.config.reset();
    for (auto& [name, own] : base.models) merge(own, for_all);
  }
  if (top.device || !top.providers.empty()) {
    keep_options_of_the_list(base, top);
    base.device.reset();
    base.providers.clear();
    if (top.providers.empty()) forget_options_set_by(top.device.value_or(""), base);
    for (const auto& choice : top.providers) forget_options_set_by(choice, base);
  }
  for (const Key& key : keys()) {
    std::visit([&](auto member) { override_with(base.*member, top.*member); }, key.member);
  }
}

// By whole names of files and folders.
bool is_part_of(const std::string& name, const fs::path& file) {
  std::vector<fs::path> wanted;
  for (const fs::path& part : to_path(name).lexically_normal()) {
    if (!part.empty()) wanted.push_back(part);
  }
  const std::vector<fs::path> parts(file.begin(), file.end());
  return !std::ranges::search(parts, wanted).empty();
}

}  // namespace

Settings read_config(const fs::path& file, const fs::path& home) {
  const std::string text = decode_text(read_file(file, kLargestConfig, ErrorCode::config));
  return within(utf8(file), [&] {
    const bool is_json = lower(utf8(file.extension())) == ".json" || trim(text).starts_with('{');
    Settings layer = normalise(is_json ? Settings::from_json(text) : Settings::from_toml(text));
    if (layer.config) throw Error(ErrorCode::config, "a configuration file cannot include another");
    for (const fs::path* path : layer.paths()) expect_no_escapes(*path);
    anchor_paths(layer, file.parent_path(), home);
    return layer;
  });
}

Layered layer(const Settings& given, const Environment& environment) {
  Layered result;
  Settings from_caller = normalise(given);
  Settings from_environment;
  if (from_caller.ignore_environment != true)
    from_environment = read_environment(environment, result.diagnostics);
  if (from_environment.ignore_environment == true && !from_caller.ignore_environment)
    from_environment = {.ignore_environment = true};
  anchor_paths(from_environment, {}, environment.home);
  anchor_paths(from_caller, {}, environment.home);
  if (const auto& file = from_caller.config ? from_caller.config : from_environment.config) {
    result.settings = read_config(*file, environment.home);
  }
  if ((from_caller.ignore_environment ? from_caller : result.settings).ignore_environment != true)
    merge(result.settings, from_environment);
  merge(result.settings, from_caller);
  result.by_runtime_variables = {
      count_in("ORT_INTRA_OP_NUM_THREADS", environment, result.diagnostics),
      count_in("ORT_INTER_OP_NUM_THREADS", environment, result.diagnostics)};
  result.web_concurrency = count_in(kWebConcurrency, environment, result.diagnostics);
  return result;
}

void narrow(Layered& layered, const fs::path& file, const std::function<std::string()>& digest) {
  const auto tables = std::exchange(layered.settings.models, {});
  std::vector<std::string> matching;
  for (const auto& [name, own] : tables) {
    if (name.starts_with(kDigestStart) ? digest().starts_with(name) : is_part_of(name, file))
      matching.push_back(name);
  }
  std::ranges::stable_sort(matching, {}, &std::string::size);
  for (const std::string& name : matching) merge(layered.settings, tables.at(name));
  if (!matching.empty() || tables.empty()) return;
  layered.diagnostics.push_back(
      {Level::info, "model_not_listed", "none of the names under models matches this model"});
}

}  // namespace settings

std::vector<fs::path*> Settings::paths() {
  std::vector<fs::path*> all;
  for (const settings::Key& key : settings::keys()) {
    const auto* path = std::get_if<std::optional<fs::path> Settings::*>(&key.member);
    if (path != nullptr && this->**path) all.push_back(&*(this->**path));
  }
  for (auto* list : {&plugins, &custom_ops}) {
    for (fs::path& library : *list) all.push_back(&library);
  }
  for (auto& [name, own] : models) append(all, own.paths());
  return all;
}

Settings overlay(const Settings& base, const Settings& top) {
  Settings merged = settings::normalise(base);
  settings::merge(merged, settings::normalise(top));
  return merged;
}

}  // namespace whereon
