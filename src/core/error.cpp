#include <whereon/error.hpp>

#include <array>
#include <utility>

#include "core/text.hpp"

namespace whereon {
namespace {

std::string full_text(const std::string& message, const std::vector<std::string>& causes,
                      const std::vector<std::string>& hints) {
  std::string text = printable(message);
  for (const auto& cause : causes) text += "\n  cause: " + printable(cause);
  for (const auto& hint : hints) text += "\n  hint: " + printable(hint);
  return text;
}

}  // namespace

std::string_view to_string(ErrorCode code) {
  constexpr std::array kNames = {"mismatch", "config",    "unavailable", "model",
                                 "input",    "inference", "output"};
  return kNames.at(static_cast<std::size_t>(code) - 1);
}

Error::Error(ErrorCode code, const std::string& message, std::vector<std::string> causes,
             std::vector<std::string> hints)
    : std::runtime_error(full_text(message, causes, hints)),
      code_(code),
      message_(message),
      causes_(std::move(causes)),
      hints_(std::move(hints)) {}

}  // namespace whereon
