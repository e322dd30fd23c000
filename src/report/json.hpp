#pragma once

#include <whereon/report.hpp>

#include "core/json.hpp"

// Parts of a report that other results have too, so that they read the same there.
namespace whereon {

Json device_json(const Device& device);
/// These give null for none.
Json runtime_json(const std::optional<RuntimeReport>& runtime);
Json report_json(const std::optional<Report>& report);
Json rejected_json(const std::vector<RejectedLibrary>& libraries);

}  // namespace whereon
