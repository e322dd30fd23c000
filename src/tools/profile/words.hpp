#pragma once

#include <whereon/profile.hpp>

#include "tools/bench/words.hpp"

// A time profile in words, for the terminal and the page alike.
namespace whereon::tools {

/// One operator on one provider, in each of the profile's rows.
struct OperatorTimes {
  std::string op;
  std::string provider;
  /// Null where a row does not have it.
  std::vector<const TimeShare*> shares;

  double most() const;
};

/// The slowest first.
std::vector<OperatorTimes> operators_of(const TimeProfile& profile);

/// "1.23 ms, 45%", or "-".
std::string share_text(const TimeShare* share);

/// These start with their headings. A `most` limits the lines.
Table overview_table(const TimeProfile& profile);
Table operators_table(const TimeProfile& profile, std::size_t most);
Table nodes_table(const TimeBreakdown& row, std::size_t most);

}  // namespace whereon::tools
