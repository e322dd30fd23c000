#pragma once

#include <whereon/report.hpp>

#include "status/board.hpp"

// A board as its readers get it.
namespace whereon::status {

using Labels = std::vector<std::pair<std::string, std::string>>;

/// The model, and the few fields of a report by which monitoring tells sessions apart.
Labels labels_of(const std::string& model, const std::optional<Report>& report);
/// As they stand between the braces of a series.
std::string labels_text(const Labels& labels);

/// A JSON list with an entry for each session that has a report.
std::string report_list(const Snapshot& now);
/// In Prometheus's text format.
std::string metrics_text(const Snapshot& now);

/// Brings the launcher's files up to date. `warn` is told once of each that cannot be written,
/// whichever process finds that.
void write_files(Board& board, void (*warn)(const std::string&));

}  // namespace whereon::status
