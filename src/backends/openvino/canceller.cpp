#include "backends/openvino/canceller.hpp"

#include <chrono>
#include <set>

#include "os/lifetime.hpp"

namespace whereon::backends::openvino {

// One for each process, and never destroyed. It sleeps unless a run is being stopped.
class Canceller::Thread {
 public:
  static Thread& of_this_process() {
    static auto* const threads = new os::PerProcess<Thread>(std::make_shared<Thread>());
    return threads->get([](const auto& /*parents*/) { return std::make_shared<Thread>(); });
  }

  Thread() {
    std::thread([this] { serve(); }).detach();
  }

  void wake() {
    ++wakes_;
    wakes_.notify_one();
  }
  void add(const Canceller* run) {
    const std::scoped_lock lock(mutex_);
    runs_.insert(run);
  }
  void remove(const Canceller* run) {
    const std::scoped_lock lock(mutex_);
    runs_.erase(run);
  }

 private:
  [[noreturn]] void serve() {
    for (;;) {
      const int seen = wakes_;
      while (cancel_the_stopped()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      wakes_.wait(seen);
    }
  }

  bool cancel_the_stopped() {
    const std::scoped_lock lock(mutex_);
    bool any = false;
    for (const Canceller* run : runs_) {
      if (!run->stop_.requested()) continue;
      run->cancel_();
      any = true;
    }
    return any;
  }

  std::atomic<int> wakes_{0};
  std::mutex mutex_;
  std::set<const Canceller*> runs_;
};

Canceller::Canceller(Stop& stop, std::function<void()> cancel)
    : thread_(Thread::of_this_process()),
      stop_(stop),
      cancel_(std::move(cancel)),
      listener_(stop, [this] { thread_.wake(); }) {
  thread_.add(this);
  if (stop.requested()) thread_.wake();
}

Canceller::~Canceller() { thread_.remove(this); }

}  // namespace whereon::backends::openvino
