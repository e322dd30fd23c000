#include <chrono>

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
  std::chrono::steady_clock::time_point looked{};
  bool raises = false;
} ctrl_c;  // NOLINT(bugprone-throwing-static-initialization): a time_point does not throw

}  // namespace

backends::Stop* stop_for_ctrl_c() {
  if (ctrl_c.forks != os::forks()) {
    ctrl_c.main_thread = nb::cast<unsigned long>(
        nb::module_::import_("threading").attr("main_thread")().attr("ident"));
    ctrl_c.forks = os::forks();
  }
  if (PyThread_get_thread_ident() != ctrl_c.main_thread) return nullptr;
  // A notebook installs the handler anew for each cell. Looking costs more than a small run.
  const auto now = std::chrono::steady_clock::now();
  if (now - ctrl_c.looked > std::chrono::milliseconds(1)) {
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
