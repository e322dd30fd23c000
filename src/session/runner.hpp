#pragma once

#include <atomic>
#include <mutex>

#include "os/lifetime.hpp"
#include "recording/recorder.hpp"
#include "session/call.hpp"
#include "session/meter.hpp"
#include "session/signature.hpp"
#include "session/walk.hpp"

namespace whereon::session {

/// What a binding adds to a session.
struct Embedding {
  /// Set for a runtime that the binding drives itself.
  RuntimeOpener opener{};
  /// A model in memory stays there as long as the session.
  bool keeps_bytes = false;
  /// Called before another backend is given the model, which by then is known to be safe to load.
  /// False if the binding could not describe it to the application without ONNX Runtime's session.
  std::function<bool(const ModelInfo&)> make_outline{};
  std::shared_ptr<Meter> meter = std::make_shared<Meter>();
};

/// A session in one process. Every face hands its runs to this, which alone counts them, records
/// them, and moves on to another candidate if one fails. runs.cpp has the path of a run.
class Runner {
 public:
  static std::shared_ptr<Runner> open(const settings::Layered& layered, const NamedModel& model,
                                      const Embedding& embedding = {});
  /// For a forked child: `inherited` itself where that still works, so that the weights stay
  /// shared. Else it loads what `inherited` had opened, under the same settings.
  static std::shared_ptr<Runner> after_fork(const std::shared_ptr<Runner>& inherited);

  Runner(const settings::Request& request, variants::Variants model, const Embedding& embedding);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  const Signature& signature() const { return signature_; }
  const ModelInfo& model() const { return model_.named().info(); }
  Meter& meter() const { return *embedding_.meter; }
  Report report() const;
  /// That of the candidate in use, until the session moves. Null unless the request asks for it.
  backends::Profiler* profiler() const { return current()->loaded->model().profiler.get(); }
  void run(Call& call);
  /// The same without the counting, for a call that only starts a run, or prepares for one.
  void serve(Call& call);
  /// Calls `look` with the `LoadedModel::handle` of the candidate in use, if it has one.
  void with_handle(const std::function<void(void*)>& look) const {
    if (const Shared now = current(); void* handle = now->loaded->model().handle) look(handle);
  }
  /// Frees the model, once the meter is closed. The report stays.
  void close();

 private:
  /// A run in flight keeps a candidate alive after the session has left it.
  using Shared = std::shared_ptr<const Reached>;

  Shared current() const;
  /// `event` is as in "opened on".
  void announce(std::string_view event) const;
  bool may_leave(const Reached& reached) const;
  void run_unsettled(Call& call);
  bool hand_out(const Shared& expected, const Shared& next);
  bool move_on(const Shared& failed, const backends::Refusal& refusal, Call& call);
  bool is_bad_request(const Reached& failed, const backends::Refusal& refusal, Call& call) const;
  Error run_failed(const Reached& reached, const backends::Refusal& refusal, Call& call,
                   const std::string& note = {}) const;

  variants::Variants model_;
  const Resolved resolved_;
  const Signature signature_;
  std::optional<batching::Mask> mask_;
  Embedding embedding_;
  std::unique_ptr<recording::Recorder> recorder_;
  /// False once the caller may have freed the model's bytes.
  bool can_load_again_ = true;
  const int forks_ = os::forks();
  mutable std::mutex current_mutex_;
  std::mutex move_mutex_;
  /// Null once the session is closed.
  Shared current_;
  /// The last resort, once it has been loaded for a run that failed there too. With it, the next
  /// bad request costs a run and not a load. `move_mutex_` guards it.
  Shared spare_;
  Report last_report_;
  /// `current_`, once it can never change: runs then take no lock.
  std::atomic<const Reached*> settled_{nullptr};
  std::atomic<bool> has_run_{false};
};

}  // namespace whereon::session
