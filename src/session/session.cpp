#include <whereon/session.hpp>

#include "session/state.hpp"
#include "session/watchdog.hpp"

namespace whereon {

using namespace session;

Tensors State::run(const Tensors& inputs, const RunOptions& options, backends::Stop* stop) {
  Tensors outputs;
  meter().count([&] {
    signature().check_inputs(inputs);
    outputs = signature().outputs_named(options.outputs);
    for (const auto& name : options.keep_on_device) outputs[name];  // throws for an unknown name
    Runner& current = runner();
    within_limits(options, stop, [&](backends::Stop* either) {
      current.run(inputs, outputs, {options.keep_on_device, either});
    });
  });
  return outputs;
}

void State::run_into(const Tensors& inputs, Tensors& outputs, const RunOptions& options,
                     backends::Stop* stop) {
  meter().count([&] {
    signature().check_inputs(inputs);
    signature().check_buffers(outputs);
    Runner& current = runner();
    within_limits(options, stop,
                  [&](backends::Stop* either) { current.run(inputs, outputs, {.stop = either}); });
  });
}

void State::close() {
  meter().close();
  runner().close();
}

Session::Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

Session Session::open(const fs::path& model, const Settings& settings) {
  return Session(std::make_shared<State>(Runner::open(request_for(settings, model), model)));
}

Session Session::open(const ModelBytes& model, const Settings& settings) {
  return Session(std::make_shared<State>(Runner::open(request_for(settings, model), model)));
}

Tensors Session::run(const Tensors& inputs, const RunOptions& options) const {
  return state_->run(inputs, options);
}

void Session::run_into(const Tensors& inputs, Tensors& outputs, const RunOptions& options) const {
  state_->run_into(inputs, outputs, options);
}

Stats Session::stats() const { return state_->meter().stats(); }

void Session::close() const { state_->close(); }

const ModelInfo& Session::model() const noexcept { return state_->original().model(); }

Report Session::report() const { return state_->runner().report(); }

Report Session::report(const Tensors& outputs) const {
  Report report = state_->runner().report();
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
