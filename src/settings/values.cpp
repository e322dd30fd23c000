#include "settings/keys.hpp"

#include <utility>

#include "core/within.hpp"
#include "settings/policies.hpp"

namespace whereon::settings {
namespace {

[[noreturn]] void wrong_type(std::string_view key, std::string_view expected, const Json& value) {
  throw Error(ErrorCode::config, strf("{} must be {}, not {}", key, expected, show(value)));
}

void read(std::string& field, std::string_view key, const Json& value) {
  if (!value.is_string()) wrong_type(key, "text", value);
  field = value.get<std::string>();
  if (field.find('\0') != std::string::npos) wrong_type(key, "text without a NUL byte", value);
}

void read(fs::path& field, std::string_view key, const Json& value) {
  std::string text;
  read(text, key, value);
  field = to_path(text);
}

void read(bool& field, std::string_view key, const Json& value) {
  const std::string word = lower(trim(value.is_string() ? value.get<std::string>() : dump(value)));
  field = contains(Names{"true", "1", "yes", "on"}, word);
  if (!field && !contains(Names{"false", "0", "no", "off"}, word)) {
    wrong_type(key, "true or false", value);
  }
}

void read(int& field, std::string_view key, const Json& value) {
  const std::string text = value.is_string()         ? value.get<std::string>()
                           : value.is_number_float() ? strf("{}", value.get<double>())
                                                     : dump(value);
  const auto number = parse_integer(trim(text));
  if (!number || !std::in_range<int>(*number)) wrong_type(key, "a whole number", value);
  field = static_cast<int>(*number);
}

void read(double& field, std::string_view key, const Json& value) {
  if (!value.is_number()) wrong_type(key, "a number", value);
  field = value.get<double>();
}

void read(OptionValue& field, std::string_view key, const Json& value) {
  if (value.is_boolean()) {
    field = value.get<bool>();
  } else if (value.is_number_float()) {
    field = value.get<double>();
  } else if (value.is_number()) {  // past int64, as a memory limit may be, the digits are kept
    const auto number = parse_integer(dump(value));
    field = number ? OptionValue(*number) : OptionValue(dump(value));
  } else if (value.is_string()) {
    read(field.emplace<std::string>(), key, value);
  } else {
    wrong_type(key, "a string, a number or a boolean", value);
  }
}

void read(Settings& field, std::string_view key, const Json& value) {
  // TOML reads the dot in an unquoted name as the start of another table.
  if (value.contains("onnx") || value.contains("ort")) {
    throw Error(ErrorCode::config, strf("the name in {} has a dot", key), {},
                {R"(quote it, as in [models."model.onnx"])"});
  }
  field = within(key, [&] { return from_table(value); });
}

template <class T>
void read(std::map<std::string, T>& field, std::string_view key, const Json& value) {
  if (!value.is_object()) wrong_type(key, "a table", value);
  for (const auto& [name, item] : value.items()) read(field[name], strf("{}.{}", key, name), item);
}

// The runtime's keys have dots, which TOML reads as nested tables unless they are quoted.
void read_entries(Entries& field, const std::string& prefix, const Json& table) {
  for (const auto& [name, item] : table.items()) {
    if (item.is_object()) {
      read_entries(field, prefix + name + ".", item);
      continue;
    }
    OptionValue value;
    read(value, strf("session_options.{}{}", prefix, name), item);
    field[prefix + name] = item.is_boolean()
                               ? strf("{:d}", item.get<bool>())
                               : std::visit([](auto& v) { return strf("{}", v); }, value);
  }
}

void read(Entries& field, std::string_view key, const Json& value) {
  if (!value.is_object()) wrong_type(key, "a table", value);
  read_entries(field, "", value);
}

void read(std::vector<fs::path>& field, std::string_view key, const Json& value) {
  for (const auto& item : value.is_array() ? value : Json::array({value})) {
    read(field.emplace_back(), key, item);
  }
}

ProviderChoice read_provider(const Json& value) {
  ProviderChoice choice("");
  if (value.is_string()) {
    read(choice.name, "a provider's name", value);
    return choice;
  }
  if (!value.is_object()) wrong_type("a provider", "a name, or a table of name and options", value);
  for (const auto& [key, item] : value.items()) {
    if (key != "name" && key != "options") {
      throw Error(ErrorCode::config, strf("unknown key {} in a provider", quote(key)), {},
                  name_hints(key, {"name", "options"}));
    }
  }
  if (!value.contains("name")) throw Error(ErrorCode::config, "a provider has no name");
  read(choice.name, "a provider's name", value.at("name"));
  if (value.contains("options")) read(choice.options, choice.name, value.at("options"));
  return choice;
}

void read(std::vector<ProviderChoice>& field, std::string_view key, const Json& value) {
  field.clear();
  if (value.is_string()) {
    std::string list;
    read(list, key, value);
    for (const auto name : split(list, ',')) {
      if (!trim(name).empty()) field.emplace_back(std::string(name));
    }
    return;
  }
  if (!value.is_array()) wrong_type(key, "a list", value);
  for (const auto& item : value) field.push_back(read_provider(item));
}

template <class T>
void read(std::optional<T>& field, std::string_view key, const Json& value);

Policy read_policy(const Json& table) {
  Policy policy;
  Names known;
  for_each_field(policy, [&](const char* name, auto& field) {
    known.emplace_back(name);
    if (table.contains(name)) read(field, strf("policy.{}", name), table.at(name));
  });
  for (const auto& [key, value] : table.items()) {
    if (contains(known, key)) continue;
    throw Error(ErrorCode::config, strf("unknown key {} in the policy", quote(key)), {},
                name_hints(key, known));
  }
  return policy;
}

void read(std::variant<std::string, Policy>& field, std::string_view key, const Json& value) {
  if (value.is_object()) {
    field = read_policy(value);
  } else {
    read(field.emplace<std::string>(), key, value);
  }
}

template <class T>
void read(std::optional<T>& field, std::string_view key, const Json& value) {
  if (value.is_null()) return;
  T parsed{};
  read(parsed, key, value);
  field = std::move(parsed);
}

}  // namespace

void assign(Settings& settings, std::string_view key, const Json& value) {
  const Key& known = key_named(key);
  if (value.is_null()) return;
  if (known.name == "expect_fingerprint" && value.is_array()) {
    std::vector<std::string> all;
    for (const Json& item : value) read(all.emplace_back(), known.name, item);
    settings.expect_fingerprint = join(all, ",");
    return;
  }
  std::visit([&](auto member) { read(settings.*member, known.name, value); }, known.member);
}

Settings from_table(const Json& table) {
  if (!table.is_object()) wrong_type("the settings", "a table of keys", table);
  expect_schema("settings", table.value("schema", Json(1)));
  Settings settings;
  std::vector<std::string> seen;
  for (const auto& [key, value] : table.items()) {
    if (key == "schema") continue;
    if (contains(seen, key_name(key))) {
      throw Error(ErrorCode::config, strf("{} is given twice", key_name(key)));
    }
    seen.push_back(key_name(key));
    assign(settings, key, value);
  }
  return settings;
}

}  // namespace whereon::settings
