#pragma once

#include <whereon/session.hpp>

#include "session/runner.hpp"

namespace whereon::session {

/// A session in every process that inherits it. `Session` and the bindings are faces of this.
struct State : os::PerProcess<Runner> {
  using PerProcess::PerProcess;

  Runner& runner() { return get(Runner::after_fork); }
  const Signature& signature() const { return original().signature(); }
  Meter& meter() const { return original().meter(); }

  /// As `Session::run_into` if `outputs` has buffers. Else it receives those that the options name.
  /// A request to `stop` ends the run too.
  void run(const Tensors& inputs, Tensors& outputs, bool has_buffers, const RunOptions& options,
           backends::Stop* stop = nullptr);
  void close();
};

}  // namespace whereon::session
