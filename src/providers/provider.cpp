#include "providers/provider.hpp"

#include <cmath>

#include <whereon/error.hpp>

#include "providers/catalogue.hpp"

namespace whereon::providers {

bool Provider::runs_on(std::string_view os, std::string_view arch) const {
  return platforms.empty() || std::ranges::any_of(platforms, [&](const Platform& platform) {
           return platform.os == os && (platform.arch.empty() || platform.arch == arch);
         });
}

const std::vector<Provider>& all() {
  // Never destroyed, since other threads may go on while the process exits.
  static const auto* const providers = new auto(catalogue());
  return *providers;
}

std::vector<const Provider*> ranked() {
  std::vector<const Provider*> list;
  for (const Provider& provider : all()) {
    if (provider.detection.is_present != nullptr) list.push_back(&provider);
  }
  std::ranges::sort(list, {}, [](const Provider* provider) { return provider->detection.rank; });
  return list;
}

const Provider* find(std::string_view canonical) {
  const auto found = std::ranges::find(all(), canonical, &Provider::name);
  return found != all().end() ? &*found : nullptr;
}

std::string canonical_name(std::string_view spelling) {
  std::string name = lower(trim(spelling));
  std::erase_if(name, [](char c) { return c == '-' || c == '_' || c == ' '; });
  constexpr std::string_view kSuffix = "executionprovider";
  if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
  for (const auto& provider : all()) {
    if (contains(provider.aliases, name)) return std::string(provider.name);
  }
  return name.empty() ? "cpu" : name;
}

Options check_options(std::string_view canonical, const Options& options) {
  const Provider* provider = find(canonical);
  const bool has_rules = provider != nullptr && provider->check_option != nullptr;
  Options checked;
  Entries spellings;
  for (const auto& [key, value] : options) {
    if (trim(key).empty()) {
      throw Error(ErrorCode::config, strf("an option of {} has no name", canonical));
    }
    if (const auto* number = std::get_if<double>(&value);
        number != nullptr && !std::isfinite(*number)) {
      throw Error(ErrorCode::config, strf("{}.{} is not a finite number", canonical, key));
    }
    const std::string sent = has_rules ? provider->check_option(key, value) : key;
    if (const auto [other, is_new] = spellings.emplace(sent, key); !is_new) {
      throw Error(ErrorCode::config,
                  strf("{} and {} are two spellings of the {} option {}", quote(other->second),
                       quote(key), canonical, sent),
                  {}, {"keep one of them"});
    }
    checked.emplace(sent, value);
  }
  return checked;
}

std::optional<bool> parse_switch(std::string_view text) {
  if (contains(Names{"1", "true", "True"}, text)) return true;
  return contains(Names{"0", "false", "False"}, text) ? std::optional(false) : std::nullopt;
}

Entries spell_options(std::string_view canonical, const Options& options) {
  const Provider* provider = find(canonical);
  const bool words = provider != nullptr && provider->booleans_as_words;
  Entries entries;
  for (const auto& [key, value] : options) {
    std::string& text = entries[key] =
        std::visit([](const auto& v) { return strf("{}", v); }, value);
    const bool is_switch =
        std::holds_alternative<bool>(value) ||
        (provider != nullptr && provider->is_switch != nullptr && provider->is_switch(key));
    if (const auto flag = is_switch ? parse_switch(text) : std::nullopt)
      text = words ? strf("{}", *flag) : strf("{:d}", *flag);
  }
  return entries;
}

std::string stable_spelling(std::string_view canonical, const std::string& value) {
  const auto flag = canonical == "tensorrt" ? parse_switch(value) : std::nullopt;
  return flag ? strf("{:d}", *flag) : value;
}

}  // namespace whereon::providers
