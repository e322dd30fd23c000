#include <thread>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

// Before 3.14 an exiting Python ends a daemon thread that wants the GIL by unwinding its stack,
// which aborts the process at the first destructor. Such a thread waits here instead.
void take_the_gil(PyThreadState* state) {
  struct Trap {
    bool is_armed = true;
    ~Trap() {
      while (is_armed)
        std::this_thread::sleep_for(std::chrono::hours(1));  // NOLINT(bugprone-infinite-loop)
    }
  } trap;
  PyEval_RestoreThread(state);
  trap.is_armed = false;
}

}  // namespace

Unlocked::~Unlocked() {
  void (*volatile const not_inlined)(PyThreadState*) = take_the_gil;
  not_inlined(state_);
}

}  // namespace whereon::python
