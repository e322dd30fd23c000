#include <whereon/session.hpp>

#include "session/hosted.hpp"
#include "session/state.hpp"
#include "session/watch.hpp"

namespace whereon {

using namespace session;

Session::Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

Session Hosted::open(const Context& context, const fs::path& model) {
  // A deployment may swap the files just now; the next try reads the new ones.
  for (int tries_left = 2;; --tries_left) {
    try {
      return Session(State::open(context, model::locate(model)));
    } catch (const ModelChanged&) {
      if (tries_left == 0) throw;
    }
  }
}

Session Hosted::open(const Context& context, const ModelBytes& model) {
  return Session(State::open(context, model));
}

void Hosted::run(const Session& session) {
  Tensors none;
  session.state_->here().run({}, none, {});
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
  State& state = state_->here();
  within_limits(options, [&](backends::Stop* stop) {
    state.run(inputs, outputs, {options.keep_on_device, stop});
  });
  return outputs;
}

void Session::run_into(const Tensors& inputs, Tensors& outputs, const RunOptions& options) const {
  state_->signature().check_inputs(inputs);
  state_->signature().check_buffers(outputs);
  State& state = state_->here();
  within_limits(options, [&](backends::Stop* stop) { state.run(inputs, outputs, {.stop = stop}); });
}

const ModelInfo& Session::model() const noexcept { return state_->model(); }

Report Session::report() const { return state_->here().report(); }

Report Session::report(const Tensors& outputs) const {
  Report report = state_->here().report();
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
