#include "os/lifetime.hpp"

#include <atomic>
#include <cstdlib>
#include <thread>

#include "os/process.hpp"

namespace whereon::os {
namespace {

constexpr int kPatienceMs = 2000;

struct Lifetime {
  int forks = 0;
  std::recursive_mutex mutex{};
  std::atomic<int> calls{0};
  std::atomic<bool> is_exiting{false};
};

Lifetime& lifetime() {
  static auto* const instance = [] {
    on_fork([] { new (&lifetime()) Lifetime{lifetime().forks + 1}; });  // a child has one thread
    return new Lifetime;
  }();
  return *instance;
}

void begin_exit() {
  if (lifetime().is_exiting.exchange(true)) return;
  for (int waited = 0; waited < kPatienceMs && lifetime().calls > 0; waited += 10)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace

int forks() { return lifetime().forks; }

std::recursive_mutex& mutex_of_this_process() { return lifetime().mutex; }

void watch_for_exit() {
  // Each handler costs memory for good, and it is the first sessions that make those objects.
  constexpr int kMostHandlers = 16;
  static std::atomic<int> handlers{0};
  if (handlers >= kMostHandlers) return;
  ++handlers;
  std::atexit(begin_exit);
}

bool is_exiting() { return lifetime().is_exiting; }

InRuntime::InRuntime() {
  ++lifetime().calls;
  if (!is_exiting()) return;
  --lifetime().calls;
  // A thread that nobody joins may not expect an error, and one that is joined must not hang.
  std::this_thread::sleep_for(std::chrono::milliseconds(2 * kPatienceMs));
  throw Error(ErrorCode::unavailable, "the process is exiting");
}

InRuntime::~InRuntime() { --lifetime().calls; }

void abandon(std::shared_ptr<const void> object) {
  struct Link {
    std::shared_ptr<const void> object;
    Link* next = nullptr;
  };
  static std::atomic<Link*> last{nullptr};  // a leak checker still finds them
  auto* link = new Link{std::move(object)};
  link->next = last.exchange(link);
}

}  // namespace whereon::os
