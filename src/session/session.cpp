#include <whereon/session.hpp>

#include "session/state.hpp"
#include "session/watchdog.hpp"

namespace whereon {

using namespace session;

namespace {

class TensorCall final : public Call {
 public:
  TensorCall(const Signature& signature, const Tensors& inputs, Tensors& outputs, bool has_buffers,
             const RunOptions& options, backends::Stop* stop)
      : signature_(signature),
        inputs_(inputs),
        outputs_(outputs),
        has_buffers_(has_buffers),
        options_(options),
        stop_(stop) {}

  void begin() override {
    signature_.check_inputs(inputs_);
    if (has_buffers_) {
      signature_.check_buffers(outputs_);
    } else {
      signature_.name_outputs(options_.outputs, outputs_);
      for (const auto& name : options_.keep_on_device) outputs_[name];  // throws if it is unknown
    }
    if (!options_.time_limit && !options_.cancellation) return;
    if (stop_ == nullptr) stop_ = &own_stop_;
    watchdog_.emplace(options_, *stop_).check();
  }

  void compute(const Work& work) override {
    if (std::exchange(has_computed_, true) && !has_buffers_) {
      for (NamedTensor& output : outputs_) output.tensor = {};
    }
    try {
      work(inputs_, outputs_, {on_device(), stop_});
    } catch (const backends::Refusal&) {
      if (watchdog_) watchdog_->check();
      throw;
    }
    if (watchdog_) watchdog_->check();
  }

  bool is_plain() override { return on_device().empty() && !why_it_stays(); }
  const Tensors* inputs() override { return &inputs_; }
  const Tensors* outputs() override { return &outputs_; }
  bool is_stopped() const override { return stop_ != nullptr && stop_->requested(); }

  std::optional<std::string> why_it_stays() const override {
    const auto is_on_device = [](const NamedTensor& item) { return item.tensor.on_device(); };
    if (std::ranges::any_of(inputs_, is_on_device) ||
        (has_buffers_ && std::ranges::any_of(outputs_, is_on_device)))
      return "device tensors cannot move to a fallback";
    return std::nullopt;
  }

 private:
  std::span<const std::string> on_device() const {
    return has_buffers_ ? std::span<const std::string>() : options_.keep_on_device;
  }

  const Signature& signature_;
  const Tensors& inputs_;
  Tensors& outputs_;
  bool has_buffers_;
  bool has_computed_ = false;
  const RunOptions& options_;
  backends::Stop* stop_;
  backends::Stop own_stop_;
  std::optional<Watchdog> watchdog_;
};

}  // namespace

void State::run(const Tensors& inputs, Tensors& outputs, bool has_buffers,
                const RunOptions& options, backends::Stop* stop) {
  TensorCall call(signature(), inputs, outputs, has_buffers, options, stop);
  runner().run(call);
}

void State::close() {
  meter().close();
  runner().close();
}

Session::Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

Session Session::open(const fs::path& model, const Settings& settings) {
  return Session(std::make_shared<State>(Runner::open(layer_over_process(settings, model), model)));
}

Session Session::open(const ModelBytes& model, const Settings& settings) {
  return Session(std::make_shared<State>(Runner::open(layer_over_process(settings, model), model)));
}

Tensors Session::run(const Tensors& inputs, const RunOptions& options) const {
  Tensors outputs;
  state_->run(inputs, outputs, /*has_buffers=*/false, options);
  return outputs;
}

void Session::run_into(const Tensors& inputs, Tensors& outputs, const RunOptions& options) const {
  state_->run(inputs, outputs, /*has_buffers=*/true, options);
}

Stats Session::stats() const { return state_->meter().stats(); }

void Session::close() const { state_->close(); }

const ModelInfo& Session::model() const noexcept { return state_->original().model(); }

Report Session::report() const { return state_->runner().report(); }

Report Session::report(const Tensors& outputs) const {
  Report report = state_->runner().report();
  const auto declared = std::exchange(report.model.value().outputs, {});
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
