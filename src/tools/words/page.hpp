#pragma once

#include <string>
#include <string_view>
#include <vector>

// The parts of a self-contained HTML page.
namespace whereon::tools {

std::string page_start(std::string_view title);
std::string escaped(std::string_view text);
/// The first row holds the headings.
std::string table_html(const std::vector<std::vector<std::string>>& table);

}  // namespace whereon::tools
