#include "os/file.hpp"

#include <algorithm>

namespace whereon::os {

std::chrono::nanoseconds time_until_distinct(const FileStamp& stamp) {
  using namespace std::chrono;
  const nanoseconds changed(stamp.identity[3]);
  const bool counts_seconds = changed % seconds(1) == nanoseconds(0);
  const nanoseconds tick = counts_seconds ? milliseconds(2000) : milliseconds(20);
  return std::max<nanoseconds>(nanoseconds(0),
                               changed + tick - system_clock::now().time_since_epoch());
}

}  // namespace whereon::os
