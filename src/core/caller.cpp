#include "core/caller.hpp"

#include <atomic>

#include "core/text.hpp"

namespace whereon {
namespace {

std::atomic<Caller> current_caller{Caller::program};

}  // namespace

Caller caller() { return current_caller; }

void set_caller(Caller who) { current_caller = who; }

std::string spelled(std::string_view key, std::string_view value) {
  const bool is_flag = caller() == Caller::person;
  const std::string name = is_flag ? "--" + replace_all(key, "_", "-") : std::string(key);
  return value.empty() ? name : strf("{}{}{}", name, is_flag ? ' ' : '=', value);
}

std::string by_caller(std::string_view with_pip, std::string_view without) {
  return std::string(caller() == Caller::person ? with_pip : without);
}

}  // namespace whereon
