#include <whereon/session.hpp>

#include <atomic>
#include <mutex>

#include "core/logging.hpp"
#include "session/hosted.hpp"
#include "session/profile.hpp"
#include "session/record.hpp"
#include "session/signature.hpp"
#include "session/walk.hpp"

namespace whereon {

using namespace session;

class Session::State {
 public:
  template <class Model>
  State(Context context, const Model& model)
      : context_(std::move(context)),
        weights_(model, context_),
        signature_(weights_.named().info()) {
    context_.open_backend();
    if (context_.opened.error) throw Error(*context_.opened.error);
    follow_profile(context_, weights_);
    context_.profile ? sit_as_profiled() : sit();
    if (seat_->can_be_left) weights_.own_bytes();
    log_new_warnings(seat_->record.report.diagnostics);
    if (!seat_->can_be_left) settled_ = seat_.get();
  }

  template <class Model>
  static std::shared_ptr<State> open(Context context, const Model& model) {
    try {
      return std::make_shared<State>(context, model);
    } catch (const ProfileUnusable& unusable) {
      context.forgo_profile(unusable.what());
      return std::make_shared<State>(std::move(context), model);
    }
  }

  const Signature& signature() const { return signature_; }
  const ModelInfo& model() const { return weights_.named().info(); }
  Report report() const {
    const auto now = seat();
    Report report = now->record.report;
    report.model->cache = now->loaded->cache_report();
    return report;
  }

  void run(const Tensors& inputs, Tensors& outputs, backends::OnDevice on_device) {
    if (const Seat* settled = settled_.load(std::memory_order_acquire)) {
      try {
        return settled->loaded->run(inputs, outputs, on_device);
      } catch (const backends::Refusal& refusal) {
        throw run_failed(*settled, refusal, inputs);
      }
    }
    run_unsettled(inputs, outputs, on_device);
  }

 private:
  /// Where the session sits. A run in flight keeps a seat alive after the session has left it.
  struct Seat {
    Progress progress;
    std::unique_ptr<Loaded> loaded;
    Record record;
    bool can_be_left;
  };

  void sit() {
    Progress progress(context_);
    auto loaded = walk(context_, weights_, progress);
    seat_ = take_seat(std::move(progress), std::move(loaded));
    if (const auto& expected = context_.request.settings.expect_fingerprint)
      expect_fingerprint(seat_->record.parts, *expected);
  }

  // A profile must never make a session fail, or leave it on less than `auto` would reach.
  void sit_as_profiled() {
    try {
      sit();
    } catch (const ModelChanged&) {
      throw;
    } catch (const Error& error) {
      throw ProfileUnusable(error.message());
    }
    const ProviderReport& first = seat_->record.report.providers.front();
    if (first.failure && context_.plan.choice == Choice::by_name)
      throw ProfileUnusable(strf("{} fails: {}", first.name, first.failure->causes.front()));
  }

  std::shared_ptr<const Seat> take_seat(Progress progress, std::unique_ptr<Loaded> loaded) const {
    Record record = make_record(context_, weights_, progress, *loaded);
    const bool can_be_left = !context_.request.settings.expect_fingerprint &&
                             progress.has_alternative_to(loaded->group());
    return std::make_shared<const Seat>(
        Seat{std::move(progress), std::move(loaded), std::move(record), can_be_left});
  }

  std::shared_ptr<const Seat> seat() const {
    const std::scoped_lock lock(seat_mutex_);
    return seat_;
  }

  void run_unsettled(const Tensors& inputs, Tensors& outputs, backends::OnDevice on_device) {
    const Tensors asked = outputs;
    const auto run_on = [&](const Loaded& loaded) {
      loaded.run(inputs, outputs = asked, on_device);
    };
    const auto is_on_device = [](const NamedTensor& item) { return item.tensor.on_device(); };
    for (;;) {
      const auto used = seat();
      try {
        run_on(*used->loaded);
        if (hand_out(used, used)) return;
      } catch (const backends::Refusal& refusal) {
        if (std::ranges::any_of(inputs, is_on_device) || std::ranges::any_of(asked, is_on_device)) {
          throw run_failed(*used, refusal, inputs, "tensors on a device cannot follow a fallback");
        }
        if (move_on(used, refusal, inputs, run_on)) return;
      }
    }
  }

  // Lets a result of `next` out, unless the session has left `expected` meanwhile or may no longer
  // leave it. Under `strict` the first result fixes the seat for good.
  bool hand_out(const std::shared_ptr<const Seat>& expected,
                const std::shared_ptr<const Seat>& next) {
    const std::scoped_lock lock(seat_mutex_);
    if (seat_ != expected || (settled_ != nullptr && next != expected)) return false;
    seat_ = next;
    if (!context_.request.lenient || !next->can_be_left) settled_ = next.get();
    return true;
  }

  // Repeats a failed run further down the chain, and moves only if it succeeds there: a run that
  // fails everywhere is the input's fault. False if the run must be repeated on the current seat.
  bool move_on(const std::shared_ptr<const Seat>& failed, const backends::Refusal& refusal,
               const Tensors& inputs, const Trial& run_on) {
    if (refusal.blames_input) throw run_failed(*failed, refusal, inputs);
    std::unique_lock one_mover(move_mutex_);
    if (seat() != failed) return false;
    if (settled_ != nullptr) throw run_failed(*failed, refusal, inputs);

    Progress progress = failed->progress;
    std::unique_ptr<Loaded> loaded;
    try {
      loaded = walk_on(context_, weights_, progress, failed->loaded->group(), refusal, run_on);
    } catch (const backends::Refusal&) {
      throw run_failed(*failed, refusal, inputs, "it fails on the CPU too");
    } catch (const Error& error) {
      throw run_failed(*failed, refusal, inputs, "no fallback is possible: " + error.message());
    }
    const auto next = take_seat(std::move(progress), std::move(loaded));
    if (!hand_out(failed, next)) return false;
    one_mover.unlock();
    log_new_warnings(next->record.report.diagnostics);
    return true;
  }

  Error run_failed(const Seat& seat, const backends::Refusal& refusal, const Tensors& inputs,
                   const std::string& note = {}) const {
    std::vector<std::string> causes{refusal.what()};
    if (!note.empty()) causes.push_back(note);
    return {ErrorCode::inference, strf("the run failed on {}", join(seat.record.report.active())),
            causes, signature_.disagreements(inputs)};
  }

  Context context_;
  Weights weights_;
  Signature signature_;
  mutable std::mutex seat_mutex_;
  std::mutex move_mutex_;
  std::shared_ptr<const Seat> seat_;
  /// `seat_`, once it can never change: runs then take no lock.
  std::atomic<const Seat*> settled_{nullptr};
};

Session::Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

Session Hosted::open(const Context& context, const fs::path& model) {
  // A deployment may swap the files just now; the next try reads the new ones.
  for (int tries_left = 2;; --tries_left) {
    try {
      return Session(Session::State::open(context, model::locate(model)));
    } catch (const ModelChanged&) {
      if (tries_left == 0) throw;
    }
  }
}

Session Hosted::open(const Context& context, const ModelBytes& model) {
  return Session(Session::State::open(context, model));
}

void Hosted::run(const Session& session) {
  Tensors none;
  session.state_->run({}, none, {});
}

Session Session::open(const fs::path& model, const Settings& settings) {
  return Hosted::open(Context(settings), model);
}

Session Session::open(const ModelBytes& model, const Settings& settings) {
  return Hosted::open(Context(settings), model);
}

Tensors Session::run(const Tensors& inputs, const RunOptions& options) const {
  state_->signature().check_inputs(inputs);
  Tensors outputs = state_->signature().outputs_named(options.outputs);
  for (const auto& name : options.keep_on_device) outputs[name];  // throws for an unknown name
  state_->run(inputs, outputs, options.keep_on_device);
  return outputs;
}

void Session::run_into(const Tensors& inputs, Tensors& outputs) const {
  state_->signature().check_inputs(inputs);
  state_->signature().check_buffers(outputs);
  state_->run(inputs, outputs, {});
}

const ModelInfo& Session::model() const noexcept { return state_->model(); }

Report Session::report() const { return state_->report(); }

Report Session::report(const Tensors& outputs) const {
  Report report = state_->report();
  if (!report.model) return report;
  const auto declared = std::exchange(report.model->outputs, {});
  for (const auto& [name, tensor] : outputs) {
    OutputReport output{name, std::string(to_string(tensor.dtype()))};
    const auto like = std::ranges::find(declared, name, &OutputReport::name);
    if (tensor.kind() == Tensor::Kind::tensor) {
      output.shape.emplace(tensor.shape().begin(), tensor.shape().end());
    } else if (like != declared.end()) {
      output.dtype = like->dtype;
    }
    report.model->outputs.push_back(std::move(output));
  }
  return report;
}

}  // namespace whereon
