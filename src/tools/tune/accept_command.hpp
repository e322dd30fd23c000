#pragma once

#include "tools/tune/search.hpp"

namespace whereon::tools {

/// Throws a `config` or an `unavailable` error if the options' `accept_command` cannot be run.
void check_accept_command(const TuneOptions& options);

/// Runs that command with the searches' forms in force, and has each search give up the forms that
/// it rejects. What is left has passed together. The searches that matter most come first.
void put_to_accept_command(const std::vector<Search*>& searches, const TuneOptions& options);

}  // namespace whereon::tools
