#pragma once

#include <whereon/settings.hpp>

#include "core/json.hpp"

namespace whereon::settings {

/// Sets one key from a parsed value. Text, TOML and JSON all arrive here, so they agree. Checks
/// types only; `normalise` checks values.
void assign(Settings& settings, std::string_view key, const Json& value);

/// A table of keys.
Settings from_table(const Json& table);

}  // namespace whereon::settings
