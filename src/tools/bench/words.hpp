#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/bench.hpp>

// A benchmark in words, for the terminal and the page alike.
namespace whereon::tools {

using Table = std::vector<std::vector<std::string>>;

/// "1.23 ms", or "-".
std::string duration_text(std::optional<double> seconds);

/// "1.52× faster (1.41–1.60)" or "no difference (0.99×, noise ±3%)". `less` and `more` are the
/// words for a ratio under and over 1.
std::string ratio_text(const std::optional<Ratio>& ratio, const char* less, const char* more);

/// "cuda, cpu; fp16; 2 threads; cache hit".
std::string where_text(const Report& report);

/// Says which inputs were made up, if any were.
std::optional<std::string> made_up_text(const std::vector<Case>& cases);

/// These start with their headings, and leave out the candidates that failed.
Table speed_table(const Benchmark& benchmark, std::size_t case_index);
Table start_table(const Benchmark& benchmark);

}  // namespace whereon::tools
