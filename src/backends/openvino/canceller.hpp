#pragma once

#include <functional>

#include "backends/stop.hpp"

namespace whereon::backends::openvino {

/// While it lives, a request to `stop` has another thread call `cancel`, again and again. OpenVINO
/// takes a lock to cancel, which a signal handler may not, and ignores a call that comes too soon.
class Canceller {
 public:
  Canceller(Stop& stop, std::function<void()> cancel);
  Canceller(const Canceller&) = delete;
  Canceller& operator=(const Canceller&) = delete;
  ~Canceller();

 private:
  class Thread;

  Thread& thread_;
  Stop& stop_;
  std::function<void()> cancel_;
  Stop::Listener listener_;
};

}  // namespace whereon::backends::openvino
