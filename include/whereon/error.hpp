#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/export.hpp>

namespace whereon {

/// What kind of thing went wrong. The value is the command's exit status.
enum class ErrorCode {
  mismatch = 1,     ///< A check failed.
  config = 2,       ///< Bad usage or settings.
  unavailable = 3,  ///< The runtime or the accelerator cannot be used.
  model = 4,        ///< The model cannot be read, or loads on no provider.
  input = 5,        ///< An input is missing, unreadable or does not fit.
  inference = 6,    ///< The run failed.
  output = 7,       ///< The result could not be written.
};

WHEREON_API std::string_view to_string(ErrorCode code);

/// The only exception that whereon throws: what failed, why, and how to fix it.
class WHEREON_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, std::vector<std::string> causes = {},
        std::vector<std::string> hints = {});

  ErrorCode code() const noexcept { return code_; }
  /// The first line alone; `what()` has the causes and hints under it.
  const std::string& message() const noexcept { return message_; }
  const std::vector<std::string>& causes() const noexcept { return causes_; }
  const std::vector<std::string>& hints() const noexcept { return hints_; }

  std::string to_json() const;

 private:
  ErrorCode code_;
  std::string message_;
  std::vector<std::string> causes_;
  std::vector<std::string> hints_;
};

}  // namespace whereon
