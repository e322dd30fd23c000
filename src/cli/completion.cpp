#include "cli/completion.hpp"

#include <whereon/error.hpp>
#include <whereon/settings.hpp>

#include "cli/scripts.hpp"
#include "core/text.hpp"

namespace whereon::cli {
namespace {

std::vector<std::string> values_of(const std::string& flag) {
  if (flag == "for") return {"latency", "throughput", "memory"};
  auto names = accelerator_names();
  if (flag == "device") names.insert(names.end(), {"auto", "gpu", "npu"});
  if (flag == "device" || flag == "providers") return names;
  for (const SettingKey& key : setting_keys()) {
    if (key.name != replace_all(flag, "-", "_")) continue;
    if (key.value == "BOOL") return {"true", "false"};
    return {key.choices.begin(), key.choices.end()};
  }
  return {};
}

}  // namespace

std::string offers_for(const CLI::App& app, std::span<const std::string> words) {
  std::string current = words.empty() ? "" : words.back();
  std::vector<std::string> earlier(words.begin(), words.end() - (words.empty() ? 0 : 1));
  // Bash hands "--device=cu" over in three words, and the others in one.
  std::string kept;
  if (current == "=") current.clear();
  if (!earlier.empty() && earlier.back() == "=") earlier.pop_back();
  if (const auto equals = current.find('=');
      current.starts_with("--") && equals != std::string::npos) {
    earlier.push_back(current.substr(0, equals));
    kept = current.substr(0, equals + 1);
  }
  if (!earlier.empty() && earlier.back() == "--providers" && mentions(current, ","))
    kept = current.substr(0, current.rfind(',') + 1);

  const CLI::App* command = &app;
  for (const auto& word : earlier) {
    for (const auto* inner : command->get_subcommands({})) {
      if (inner->get_name() == word) command = inner;
    }
  }
  std::string lines;
  const auto offer = [&](const std::string& word, const std::string& help = {}) {
    if ((kept + word).starts_with(current))
      lines += strf("{}{}{}{}\n", kept, word, help.empty() ? "" : "\t", help);
  };
  const auto* flag = earlier.empty() || !earlier.back().starts_with('-')
                         ? nullptr
                         : command->get_option_no_throw(earlier.back());
  if (flag != nullptr && flag->get_items_expected_min() > 0) {
    for (const auto& value : values_of(flag->get_lnames().front())) offer(value);
  } else if (current.starts_with('-')) {
    for (const auto* option : command->get_options()) {
      if (!option->get_group().empty() && !option->get_lnames().empty())
        offer("--" + option->get_lnames().front(), option->get_description());
    }
  } else if (command->get_name() == "completion") {
    for (const char* shell : {"bash", "fish", "zsh"}) offer(shell);
  } else {
    for (const auto* inner : command->get_subcommands({})) {
      if (!inner->get_group().empty()) offer(inner->get_name(), inner->get_description());
    }
  }
  return lines;
}

std::string completion_script(const std::string& shell) {
  if (shell == "bash") return kBashScript;
  if (shell == "fish") return kFishScript;
  if (shell == "zsh") return kZshScript;
  throw Error(ErrorCode::config, strf("there is no completion script for {}", quote(shell)), {},
              name_hints(shell, {"bash", "fish", "zsh"}));
}

}  // namespace whereon::cli
