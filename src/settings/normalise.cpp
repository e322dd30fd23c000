#include "settings/normalise.hpp"

#include <limits>
#include <utility>

#include "core/caller.hpp"
#include "core/within.hpp"
#include "providers/provider.hpp"
#include "settings/keys.hpp"

namespace whereon::settings {
namespace {

std::string choose(const Key& key, std::string_view given) {
  std::string value = replace_all(lower(trim(given)), "-", "_");
  if (key.name == "precision") {
    if (value == "float32") return "fp32";
    if (value == "float16") return "fp16";
    if (value == "bfloat16") return "bf16";
    if (value == "int8") {
      throw Error(ErrorCode::config, "precision 'int8' is not supported",
                  {"int8 needs a model that is calibrated on your inputs"},
                  {"write one with whereon derive MODEL --precision int8 -i INPUTS -o FILE",
                   "or run whereon tune --accept cosine=0.998, and then use " +
                       spelled("precision", "tuned"),
                   "allowed: " + join(key.choices)});
    }
  }
  if (contains(key.choices, value)) return value;
  throw Error(ErrorCode::config, strf("unknown {} {}", key.name, quote(given)), {},
              name_hints(value, key.choices));
}

void check_count(std::string_view key, std::optional<int> count) {
  const int most = key == "cache_limit_mb" ? std::numeric_limits<int>::max() : kMostThreads;
  if (!count || (*count >= 1 && *count <= most)) return;
  throw Error(ErrorCode::config, strf("{} must be between 1 and {}, not {}", key, most, *count), {},
              {key.ends_with("threads") ? "leave it unset to let the policy decide"
                                        : "leave it unset for the default"});
}

void normalise_policy(Policy& policy) {
  if (policy.opt_level) policy.opt_level = choose(key_named("opt_level"), *policy.opt_level);
  check_count("policy.intra_threads", policy.intra_threads);
  check_count("policy.inter_threads", policy.inter_threads);
  if (const double share = policy.cpu_share.value_or(1); !(share > 0) || share > 1) {
    throw Error(ErrorCode::config,
                strf("policy.cpu_share must be above 0 and at most 1, not {}", share));
  }
}

std::map<std::string, Options> normalise_options(const std::map<std::string, Options>& given) {
  std::map<std::string, Options> merged;
  for (const auto& [spelling, options] : given) {
    Options& target = merged[providers::canonical_name(spelling)];
    for (const auto& [key, value] : options) {
      if (!target.emplace(key, value).second) {
        throw Error(ErrorCode::config, strf("the option {}.{} is given twice", spelling, key));
      }
    }
  }
  for (auto& [name, options] : merged) options = providers::check_options(name, options);
  return merged;
}

}  // namespace

IndexedName IndexedName::parse(std::string_view text) {
  const auto colon = text.find(':');
  IndexedName parsed{providers::canonical_name(text.substr(0, colon)), std::nullopt};
  if (colon == std::string_view::npos) return parsed;
  const auto index = parse_integer(trim(text.substr(colon + 1)));
  if (!index || *index < 0 || !std::in_range<int>(*index)) {
    throw Error(ErrorCode::config,
                strf("the index in {} must be an integer, 0 or more", quote(text)), {},
                {"write a device's index as in cuda:1"});
  }
  parsed.index = static_cast<int>(*index);
  return parsed;
}

std::string IndexedName::text() const { return index ? strf("{}:{}", name, *index) : name; }

Settings normalise(Settings layer) {
  for (const Key& key : keys()) {
    if (const auto* member = std::get_if<std::optional<std::string> Settings::*>(&key.member)) {
      auto& value = layer.**member;
      if (value) value = key.choices.empty() ? std::string(trim(*value)) : choose(key, *value);
    } else if (const auto* count = std::get_if<std::optional<int> Settings::*>(&key.member)) {
      check_count(key.name, layer.**count);
    } else if (const auto* path = std::get_if<std::optional<fs::path> Settings::*>(&key.member)) {
      if (layer.**path == fs::path()) throw Error(ErrorCode::config, strf("{} is empty", key.name));
    }
  }
  if (layer.policy) {
    if (auto* name = std::get_if<std::string>(&*layer.policy)) {
      *name = choose(key_named("policy"), *name);
    } else {
      normalise_policy(std::get<Policy>(*layer.policy));
    }
  }
  for (auto& choice : layer.providers) {
    choice.options = providers::check_options(IndexedName::parse(choice.name).name, choice.options);
  }
  if (layer.device) IndexedName::parse(*layer.device);
  layer.options = normalise_options(layer.options);
  if (layer.session_options.contains("session.disable_cpu_ep_fallback")) {
    throw Error(ErrorCode::config, "session.disable_cpu_ep_fallback cannot be set directly", {},
                {"to keep every node off the CPU, give providers without cpu"});
  }
  for (auto& entry : layer.models) {
    within(strf("models.{}", quote(entry.first)), [&own = entry.second] {
      if (own.config || !own.models.empty())
        throw Error(ErrorCode::config, "one model's settings cannot have config or models");
      own = normalise(std::move(own));
    });
  }
  return layer;
}

}  // namespace whereon::settings
