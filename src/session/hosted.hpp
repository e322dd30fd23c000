#pragma once

#include <whereon/session.hpp>

#include "session/context.hpp"

namespace whereon::session {

/// Sessions on a backend that another language hosts, and whose tensors never pass through here.
struct Hosted {
  static Session open(const Context& context, const fs::path& model);
  static Session open(const Context& context, const ModelBytes& model);

  /// Has the engine run on no tensors, under the same rules of fallback as any run.
  static void run(const Session& session);
};

}  // namespace whereon::session
