#include "core/json.hpp"
#include "settings/keys.hpp"
#include "settings/policies.hpp"

namespace whereon {
namespace {

// One overload set, in a class so that its members can call each other in any order. What is not
// set becomes null.
struct Writer {
  template <class T>
  static Json write(const T& value) {
    return value;
  }
  static Json write(const ProviderChoice& choice) {
    return choice.options.empty() ? Json(choice.name)
                                  : Json{{"name", choice.name}, {"options", write(choice.options)}};
  }
  static Json write(const Policy& policy) {
    Json table = Json::object();
    settings::for_each_field(policy,
                             [&](const char* key, const auto& field) { put(table, key, field); });
    return table;
  }
  static Json write(const Settings& settings) {
    Json table = Json::object();
    for (const settings::Key& key : settings::keys())
      std::visit([&](auto member) { put(table, key.name, settings.*member); }, key.member);
    return table;
  }
  template <class T>
  static Json write(const std::optional<T>& value) {
    return value ? write(*value) : Json();
  }
  template <class... Types>
  static Json write(const std::variant<Types...>& value) {
    return std::visit([](const auto& held) { return write(held); }, value);
  }
  template <class T>
  static Json write(const std::vector<T>& items) {
    Json list;
    for (const auto& item : items) list.push_back(write(item));
    return list;
  }
  template <class T>
  static Json write(const std::map<std::string, T>& items) {
    Json::object_t table;
    for (const auto& [key, item] : items) {  // not by key, which would search them all
      if (Json value = write(item); !value.is_null()) table.emplace_back(key, std::move(value));
    }
    return table.empty() ? Json() : Json(std::move(table));
  }

  template <class T>
  static void put(Json& table, std::string_view key, const T& field) {
    if (Json value = write(field); !value.is_null()) table[std::string(key)] = std::move(value);
  }
};

// JSON's strings, numbers and booleans are TOML's too.
std::string toml_value(const Json& value) {
  if (!value.is_structured()) return dump(value);
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items())
    items.push_back((value.is_object() ? dump(key) + " = " : "") + toml_value(item));
  return value.is_object() ? strf("{{ {} }}", join(items)) : strf("[{}]", join(items));
}

}  // namespace

std::string Settings::to_json() const { return dump(Writer::write(*this)); }

std::string Settings::to_toml() const {
  const Json table = parse_json(to_json(), {ErrorCode::config, SIZE_MAX});
  std::string text = "schema = 1\n";
  for (const auto& [key, value] : table.items()) text += strf("{} = {}\n", key, toml_value(value));
  return text;
}

}  // namespace whereon
