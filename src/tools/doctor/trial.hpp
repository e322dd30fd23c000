#pragma once

#include <string>
#include <string_view>

// The doctor's child process: it tries one thing, and may crash or hang doing so.
namespace whereon::tools::doctor {

/// The hidden command whose one argument is a trial.
inline constexpr std::string_view kTrialCommand = "doctor-trial";
/// Drivers print too, so the answer follows this line.
inline constexpr std::string_view kAnswerMark = "\n--- whereon's answer ---\n";

/// A trial is JSON: `settings`, and to run as well as register, a `provider` and perhaps a `model`.
/// The answer has the `report` or an `error`, and after a run the `difference` from the reference,
/// relative to its largest value, or null for numbers that are not comparable.
std::string carry_out(std::string_view trial);

}  // namespace whereon::tools::doctor
