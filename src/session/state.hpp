#pragma once

#include <whereon/session.hpp>

#include "session/runner.hpp"

namespace whereon::session {

/// A session in every process that inherits it. `Session` and the bindings are faces of this.
struct State : os::PerProcess<Runner> {
  using PerProcess::PerProcess;

  Runner& runner() { return get(Runner::after_fork); }
  const Signature& signature() const { return original().signature(); }

  /// As `Session::run`. A request to `stop` ends the run too.
  Tensors run(const Tensors& inputs, const RunOptions& options, backends::Stop* stop = nullptr);
};

}  // namespace whereon::session
