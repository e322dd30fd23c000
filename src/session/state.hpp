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

  /// As in `Session`. A request to `stop` ends the run too.
  Tensors run(const Tensors& inputs, const RunOptions& options, backends::Stop* stop = nullptr);
  void run_into(const Tensors& inputs, Tensors& outputs, const RunOptions& options,
                backends::Stop* stop = nullptr);
  void close();
};

}  // namespace whereon::session
