#pragma once

#include <functional>

namespace whereon::os {

/// While it lives, the calling thread reads numbers with a decimal point, whatever locale the
/// program has set. Up to 1.27, ONNX Runtime would read the constants in ONNX's functions as 0.
class DecimalPoint {
 public:
  DecimalPoint();
  DecimalPoint(const DecimalPoint&) = delete;
  DecimalPoint& operator=(const DecimalPoint&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only an empty function would throw
  ~DecimalPoint() { restore_(); }

 private:
  std::function<void()> restore_;
};

}  // namespace whereon::os
