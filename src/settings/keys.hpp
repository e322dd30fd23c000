#pragma once

#include <string_view>
#include <variant>
#include <vector>
#include <whereon/settings.hpp>
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace whereon::settings {

template <class... Types>
using MemberOf = std::variant<Types Settings::*...>;

/// A key and the field that it sets. The field's type decides how it is parsed and layered.
struct Key : SettingKey {
  MemberOf<std::optional<std::string>, std::optional<int>, std::optional<bool>,
           std::optional<fs::path>, std::vector<fs::path>, std::vector<ProviderChoice>,
           std::map<std::string, Options>, std::optional<std::variant<std::string, Policy>>,
           Entries, std::map<std::string, Settings>>
      member;
};

const std::vector<Key>& keys();
/// Those that a flag or a variable can set.
std::vector<Key> flat_keys();

/// "Intra-Threads" is "intra_threads".
std::string key_name(std::string_view spelling);

/// Throws a `config` error that suggests the nearest key.
const Key& key_named(std::string_view spelling);

/// Sets one key from a parsed value. Text, TOML and JSON all arrive here, so they agree. Checks
/// types only; `normalise` checks values.
void assign(Settings& settings, std::string_view key, const Json& value);

/// A table of keys.
Settings from_table(const Json& table);

}  // namespace whereon::settings
