#pragma once

#include "session/application.hpp"
#include "session/state.hpp"
#include "table/queue.hpp"
#include "table/table.hpp"

namespace whereon::table {

/// What stands behind one of the program's sessions. The program holds the first session of the
/// runtime's that whereon loaded, or an outline of the model while another backend computes.
struct Opened : std::enable_shared_from_this<Opened> {
  Opened() = default;
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened();

  /// The runtime's session that serves now. Null on another backend.
  OrtSession* show_current();

  std::shared_ptr<session::Meter> meter = std::make_shared<session::Meter>();
  /// Empty for a session that is left to the runtime.
  std::optional<session::State> state;
  /// Those that the program has seen, and so may have bindings or allocators of.
  std::vector<std::shared_ptr<OrtSession>> shown;
  os::PerProcess<Queue> queue{std::make_shared<Queue>()};
  std::uint64_t number = 0;
  const int forks = os::forks();
};

/// One that no table has opened is left to the runtime from now on. Throws if the settings do not
/// allow that.
Opened& opened(const Table& table, const OrtSession* session);

/// The session that serves now for this one of the program's, or else the argument.
OrtSession* in_use(const OrtSession* session);

/// The error behind this thread's last failure to open a session.
std::optional<Error> take_last_error();

/// Takes a reference to the process's environment, for good.
const ort::Runtime& start_runtime_of(const Table& table);
/// Creates the environment, if it is to have a pool of threads.
void start_shared_threads_if_asked(const Table& table);

}  // namespace whereon::table
