#pragma once

#include <whereon/tune.hpp>

#include "tools/bench/words.hpp"

// What `tune` found in words, for the terminal and the page alike.
namespace whereon::tools {

/// A row for each trial: its name, its outcome and the facts.
Table trials_table(const TuneResult& result);
/// What was kept. Under bounds that nothing met, how close the best came.
std::string outcome_text(const TuneResult& result);

}  // namespace whereon::tools
