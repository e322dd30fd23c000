#pragma once

#include <functional>

#include "backends/backend.hpp"

namespace whereon::session {

/// One run, as a face hands it to the `Runner`. A `Session` has tensors from the start. An
/// application that drives ONNX Runtime itself has a call that can be repeated on any session of
/// that runtime, and lends its tensors only where they are needed.
class Call {
 public:
  using Work = std::function<void(const Tensors&, Tensors&, const backends::RunControl&)>;

  virtual ~Call() = default;

  /// Once, as the run starts to count. Throws for a call that no candidate could take.
  virtual void begin() {}
  /// Makes the application's own call on a `LoadedModel::handle`. False if it has none to make.
  /// Throws `Refusal`.
  virtual bool repeat_on(void* /*session*/) { return false; }
  /// Has `work` compute the outputs, and keeps them. Throws `needs_default` if tensors cannot stand
  /// for this call.
  virtual void compute(const Work& work) = 0;

  /// Whether `compute` would give just what the call itself gives. It then has `inputs`.
  virtual bool is_plain() = 0;
  /// Views, valid as long as the call. Null where it shows none, as through an IO binding.
  virtual const Tensors* inputs() = 0;
  virtual const Tensors* outputs() = 0;

  /// Why no other candidate can take this call.
  virtual std::optional<std::string> why_it_stays() const { return std::nullopt; }
  virtual bool is_stopped() const { return false; }
  /// For whatever may wait on other threads, so that the face can let go of its own locks.
  virtual void wait_for(const std::function<void()>& work) { work(); }
};

/// The refusal of a call that only ONNX Runtime can serve.
inline backends::Refusal needs_default(const std::string& why) {
  backends::Refusal refusal(why);
  refusal.code = ErrorCode::unavailable;
  return refusal;
}

}  // namespace whereon::session
