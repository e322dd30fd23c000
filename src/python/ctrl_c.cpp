#include <chrono>
#include <ctime>
#include <thread>
#include <utility>

#include "os/lifetime.hpp"
#include "os/signals.hpp"
#include "python/bindings.hpp"

namespace whereon::python {
namespace {

backends::Stop main_threads_run;

// Guarded by the GIL.
struct {
  int forks = -1;
  unsigned long main_thread = 0;
  std::int64_t looked = 0;
  bool raises = false;
} ctrl_c;

// It changes every few milliseconds. A precise clock would show in a small model's run.
std::int64_t tick() {
#ifdef CLOCK_MONOTONIC_COARSE
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (std::int64_t{now.tv_sec} * 1000) + (now.tv_nsec / 1'000'000);
#else
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
#endif
}

// A signal handler cannot touch a Python object, so it wakes a thread that can.
struct {
  std::atomic<int> wakes{0};
  int forks = -1;
  /// Guarded by the GIL, but for the look at whether there are any.
  std::atomic<PyObject*> run_options{nullptr};
} terminator;

[[noreturn]] void terminate_when_woken(int seen) {
  for (;; seen = terminator.wakes) {
    terminator.wakes.wait(seen);
    if (terminator.run_options == nullptr) continue;
    const nb::gil_scoped_acquire locked;
    if (PyObject* options = terminator.run_options;
        options != nullptr && main_threads_run.requested())
      PyObject_SetAttrString(options, "terminate", Py_True);
  }
}

}  // namespace

TerminatedByCtrlC::TerminatedByCtrlC(backends::Stop& stop, nb::handle run_options)
    : listener_(stop, [] {
        ++terminator.wakes;
        terminator.wakes.notify_one();
      }) {
  terminator.run_options = run_options.ptr();
  if (std::exchange(terminator.forks, os::forks()) == os::forks()) return;
  try {
    std::thread(terminate_when_woken, terminator.wakes.load()).detach();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): runs then end as usual
  }
}

TerminatedByCtrlC::~TerminatedByCtrlC() {
  PyObject* options = terminator.run_options.exchange(nullptr);
  if (options != nullptr && main_threads_run.requested())
    PyObject_SetAttrString(options, "terminate", Py_False);
}

backends::Stop* stop_for_ctrl_c() {
  if (ctrl_c.forks != os::forks()) {
    ctrl_c.main_thread = nb::cast<unsigned long>(
        nb::module_::import_("threading").attr("main_thread")().attr("ident"));
    ctrl_c.forks = os::forks();
  }
  if (PyThread_get_thread_ident() != ctrl_c.main_thread) return nullptr;
  // A notebook installs the handler anew for each cell. Looking costs more than a small run.
  if (const std::int64_t now = tick(); now != ctrl_c.looked) {
    const nb::object signal = nb::module_::import_("_signal");
    ctrl_c.raises =
        signal.attr("getsignal")(signal.attr("SIGINT")).is(signal.attr("default_int_handler"));
    if (ctrl_c.raises) os::also_on_interrupt([] { main_threads_run.request(); });
    ctrl_c.looked = now;
  }
  if (!ctrl_c.raises) return nullptr;
  main_threads_run.reset();
  obey_signals();
  return &main_threads_run;
}

}  // namespace whereon::python
