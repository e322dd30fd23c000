#pragma once

#include "batching/merger.hpp"
#include "os/lifetime.hpp"
#include "session/call.hpp"
#include "session/meter.hpp"
#include "session/route.hpp"

namespace whereon::session {

class LoadedCandidate;

/// What `batching` and `merge_runs` come to for one loaded candidate.
class Batching {
 public:
  /// Reads the graph, if either is asked for.
  Batching(const Route& route, const LoadedCandidate& loaded);

  /// False if the call is to go to the runtime as it came.
  bool run(Call& call, Meter& meter) const;

  /// Empty unless either is asked for.
  const std::optional<batching::Proof>& proof() const { return proof_; }
  /// For the fingerprint: what may change the numbers.
  Entries influences() const;
  /// Why runs go whole, as far as is known by now.
  std::optional<Diagnostic> diagnostic() const;

 private:
  const LoadedCandidate& loaded_;
  std::optional<batching::Proof> proof_;
  std::optional<batching::Batcher> batcher_;
  /// A forked child has none of the callers that were waiting.
  mutable std::optional<os::PerProcess<batching::Merger>> merger_;
};

}  // namespace whereon::session
