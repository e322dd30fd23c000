#include <thread>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

// Before 3.14 an exiting Python ends a daemon thread that wants the GIL by unwinding its stack,
// which aborts the process at the first destructor. Such a thread waits here instead.
struct Trap {
  bool is_armed = true;
  ~Trap() {
    while (is_armed)
      std::this_thread::sleep_for(std::chrono::hours(1));  // NOLINT(bugprone-infinite-loop)
  }
};

void take_the_gil(PyThreadState* state) {
  Trap trap;
  PyEval_RestoreThread(state);
  trap.is_armed = false;
}

}  // namespace

Unlocked::~Unlocked() {
  void (*volatile const not_inlined)(PyThreadState*) = take_the_gil;
  not_inlined(state_);
}

PyObject* call_releasing(PyObject* name, PyObject* const* self_and_arguments, std::size_t count) {
  Trap trap;
  PyObject* result = PyObject_VectorcallMethod(name, self_and_arguments, count, nullptr);
  trap.is_armed = false;
  return result;
}

}  // namespace whereon::python
