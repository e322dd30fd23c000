#include "settings/keys.hpp"

#include <deque>

#include "providers/provider.hpp"
#include "registry/backends.hpp"
#include "settings/policies.hpp"

namespace whereon {
namespace settings {

namespace {

std::vector<Key> make_keys() {
  using S = Settings;
#define WHEREON_KEY(Type, name, help)     \
  {{#name,                                \
    std::is_same_v<Type, bool>  ? "BOOL"  \
    : std::is_same_v<Type, int> ? "N"     \
                                : "TEXT", \
    help},                                \
   &S::name},
  std::vector<Key> table{
      {{"device", "NAME", "auto, cpu, gpu, npu, or an accelerator such as cuda or cuda:1"},
       &S::device},
      {{"providers", "LIST", "an ordered chain such as tensorrt,cuda,cpu"}, &S::providers},
      {{"options", "PROVIDER.KEY=VALUE", "a provider's option, such as tensorrt.fp16=true"},
       &S::options},
      {{"fallback", "NAME", "whether an unusable accelerator is an error", {"strict", "lenient"}},
       &S::fallback},
      {{"backend", "NAME", "the runtime to use", names_of(backends::all())}, &S::backend},
      {{"policy", "NAME", "how to tune the runtime", names_of(built_in_policies())}, &S::policy},
      {{"opt_level", "NAME", "graph optimisation", {"none", "basic", "extended", "layout", "all"}},
       &S::opt_level},
      {{"intra_threads", "N", "threads within an operator"}, &S::intra_threads},
      WHEREON_RUNTIME_SETTINGS(WHEREON_KEY)  //
      {{"workers", "N", "how many processes share the CPUs"}, &S::workers},
      {{"precision",
        "NAME",
        "the precision to compute in",
        {"auto", "fp32", "fp16", "bf16", "tuned"}},
       &S::precision},
      {{"batching",
        "NAME",
        "run a batch in portions, and without its padding",
        {"off", "split", "trim"}},
       &S::batching},
      {{"merge_runs", "BOOL", "run the requests that wait for a session as one"}, &S::merge_runs},
      {{"fp16_model", "FILE", "the model with half-precision weights"}, &S::fp16_model},
      {{"tuned_dir", "FOLDER", "where the results of tune are kept"}, &S::tuned_dir},
      {{"record", "FOLDER", "keep the model and a sample of its inputs there"}, &S::record},
      {{"expect_fingerprint", "LIST", "refuse to run under any other fingerprint"},
       &S::expect_fingerprint},
      {{"expect_outputs", "FILE", "refuse to run if outputs differ from what verify saved"},
       &S::expect_outputs},
      {{"models", "TABLE", "settings for each model"}, &S::models},
      {{"cache", "NAME", "the cache mode", {"read", "write", "off"}}, &S::cache},
      {{"cache_dir", "FOLDER", "the cache folder"}, &S::cache_dir},
      {{"cache_limit_mb", "N", "the cache's size limit in MB"}, &S::cache_limit_mb},
      {{"cache_rehash", "BOOL", "hash the model at every load, whatever its file times say"},
       &S::cache_rehash},
      {{"plugins", "FILE", "a plugin provider's library"}, &S::plugins},
      {{"custom_ops", "FILE", "a library of custom operators"}, &S::custom_ops},
      {{"session_options", "KEY=VALUE", "a session option, passed unchanged"}, &S::session_options},
      {{"config", "FILE", "a TOML or JSON file of settings"}, &S::config},
      {{"ignore_environment", "BOOL", "read no WHEREON_* variable"}, &S::ignore_environment},
  };
  static auto* const help_texts = new std::deque<std::string>;  // a key only views its text
  for (const auto& backend : backends::all()) {
    help_texts->push_back(strf("the {} library to load", backend.title));
    table.insert(std::ranges::find(table, "plugins", &Key::name),
                 {{backend.library_key, "FILE", help_texts->back()}, backend.library});
  }
  return table;
}

}  // namespace

const std::vector<Key>& keys() {
  static const auto* const table = new auto(make_keys());
  return *table;
}

std::vector<Key> flat_keys() {
  std::vector<Key> flat = keys();
  std::erase_if(flat, [](const Key& key) { return key.name == "models"; });
  return flat;
}

std::string key_name(std::string_view spelling) {
  const std::string name = replace_all(lower(trim(spelling)), "-", "_");
  // A flag that adds one entry is named in the singular.
  const bool singular = contains(Names{"option", "plugin", "session_option", "custom_op"}, name);
  return singular ? name + "s" : name;
}

const Key& key_named(std::string_view spelling) {
  const std::string name = key_name(spelling);
  const auto found = std::ranges::find(keys(), name, &Key::name);
  if (found != keys().end()) return *found;
  throw Error(ErrorCode::config, strf("unknown setting {}", quote(spelling)), {},
              name_hints(name, names_of(keys())));
}

}  // namespace settings

std::vector<std::string> accelerator_names() {
  const Names names = names_of(providers::all());
  return {names.begin(), names.end()};
}

std::vector<SettingKey> setting_keys() {
  const auto flat = settings::flat_keys();
  return {flat.begin(), flat.end()};
}

}  // namespace whereon
