// Holds a provider's options against provider_options.txt.
#pragma once

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <string>

inline bool spells(const std::string& values, const std::string& value) {
  if (values == "int")
    return !value.empty() && value.find_first_not_of("-0123456789") == std::string::npos;
  return values == "text" || ("|" + values + "|").find("|" + value + "|") != std::string::npos;
}

// True for any option of a provider that the table does not have.
inline bool provider_takes(const std::string& provider, const std::string& key,
                           const std::string& value) {
  const auto same = [](char a, char b) { return std::tolower(a) == std::tolower(b); };
  bool has_provider = false;
  bool has_key = false;
  bool ignores_others = false;
  std::ifstream table(PROVIDER_OPTIONS);
  for (std::string line; std::getline(table, line);) {
    std::istringstream words(line);
    std::string name;
    std::string route;
    std::string values;
    words >> name >> route >> values;
    if (!std::ranges::equal(name, provider, same) || route == "python") continue;
    const std::set<std::string> keys(std::istream_iterator<std::string>(words), {});
    if (keys.contains(key) && spells(values, value)) return true;
    has_provider = true;
    has_key = has_key || keys.contains(key);
    ignores_others = ignores_others || keys.contains("*");
  }
  return table.is_open() && (!has_provider || (ignores_others && !has_key));
}
