// The program's runs, as the `Runner` takes them.
#include <whereon/host.hpp>

#include "backends/ort/program_backend.hpp"
#include "session/watchdog.hpp"
#include "table/run_options.hpp"
#include "table/sessions.hpp"
#include "table/tensors.hpp"

namespace whereon::table {
namespace {

using backends::Refusal;

class TableCall : public session::Call {
 public:
  TableCall(const Table& table, const OrtRunOptions* options)
      : table_(table), options_(options), failure_(nullptr, table.real().ReleaseStatus) {}

  /// The program's own call.
  virtual OrtStatus* call_on(OrtSession* session, const OrtRunOptions* options) = 0;

  bool repeat_on(void* lent) override {
    check(static_cast<const ort::Lent*>(lent)->in_turn(
        options_, [this](auto... arguments) { return call_on(arguments...); }));
    return true;
  }
  bool is_stopped() const override { return notes_on(options_).is_terminated(); }

  /// Throws for a failure, of which the program is to get the first one's code.
  void check(OrtStatus* status) {
    if (status == nullptr) return;
    Refusal refusal = table_.runtime.refusal_in(status);
    if (refusal.blames_input) refusal.code = ErrorCode::input;
    Owned<OrtStatus> owned(status, table_.real().ReleaseStatus);
    if (!failure_) failure_ = std::move(owned);
    expect_no_stop();
    throw Refusal(refusal);
  }

  OrtStatus* serve(OrtSession* session) noexcept try {
    Opened& its = opened(table_, session);
    if (its.state) {
      runner_ = &its.state->runner();
      runner_->run(*this);
      return nullptr;
    }
    try {
      its.meter->count([&] { call_plainly(session); });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the runtime's own status will do
    }
    return failure_.release();
  } catch (const std::exception& error) {
    const OrtApi& api = table_.real();
    return failure_ ? api.CreateStatus(api.GetErrorCode(failure_.get()), error.what())
                    : table_.status_of(error);
  }

 protected:
  void expect_no_stop() const {
    if (is_stopped()) throw Cancelled("the run was stopped by the terminate flag", false);
  }

  const Table& table_;
  const OrtRunOptions* options_;
  session::Runner* runner_ = nullptr;

 private:
  void call_plainly(OrtSession* session) try {
    check(call_on(session, options_));
  } catch (const Refusal& refusal) {
    throw Error(refusal.code, refusal.what());
  }

  Owned<OrtStatus> failure_;
};

// Without a binding, it only takes the session to the runtime, so that one can be made.
class BoundCall final : public TableCall {
 public:
  BoundCall(const Table& table, const OrtRunOptions* options, const OrtIoBinding* binding)
      : TableCall(table, options), binding_(binding) {}

  OrtStatus* call_on(OrtSession* session, const OrtRunOptions* options) override {
    return binding_ != nullptr ? table_.real().RunWithBinding(session, options, binding_) : nullptr;
  }
  void compute(const Work& /*work*/) override {
    throw session::needs_default("only ONNX Runtime can serve an IO binding");
  }
  bool is_plain() override { return false; }
  const Tensors* inputs() override { return nullptr; }
  const Tensors* outputs() override { return nullptr; }
  std::optional<std::string> why_it_stays() const override {
    if (binding_ == nullptr) return std::nullopt;
    return "an IO binding cannot move to a fallback";
  }

 private:
  const OrtIoBinding* binding_;
};

// The arguments of `Run`.
struct Values {
  const char* const* input_names;
  const OrtValue* const* inputs;
  std::size_t input_count;
  const char* const* output_names;
  std::size_t output_count;
  /// The program may give a buffer for any of them.
  OrtValue** outputs;
};

class ValueCall final : public TableCall {
 public:
  ValueCall(const Table& table, OrtSession* session, const OrtRunOptions* options, Values values)
      : TableCall(table, options), session_(session), values_(values) {
    for (std::size_t i = 0; values.outputs != nullptr && i < values.output_count; ++i) {
      if (values.outputs[i] != nullptr) buffers_.push_back(i);
    }
  }

  OrtStatus* run() noexcept {
    OrtStatus* failure = serve(session_);
    if (failure != nullptr) discard_outputs();
    return failure;
  }

  OrtStatus* call_on(OrtSession* session, const OrtRunOptions* options) override {
    discard_outputs();
    const auto& [input_names, inputs, input_count, output_names, output_count, outputs] = values_;
    OrtStatus* failure = table_.real().Run(session, options, input_names, inputs, input_count,
                                           output_names, output_count, outputs);
    has_outputs_ = failure == nullptr;
    return failure;
  }

  void compute(const Work& work) override {
    if (!is_plain()) check_with_the_runtime();
    if (!fits() || notes_on(options_).needs_runtime)
      throw session::needs_default("only ONNX Runtime takes the arguments of this run");
    discard_outputs();
    Tensors results = *view(outputs_, values_.output_names, values_.outputs, values_.output_count);
    backends::Stop stop;
    const session::Watchdog watchdog({.cancellation = notes_on(options_).termination}, stop);
    try {
      work(*inputs_, results, {.stop = options_ != nullptr ? &stop : nullptr});
    } catch (const Refusal&) {
      expect_no_stop();
      throw;
    }
    expect_no_stop();
    has_outputs_ = true;
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (values_.outputs[i] == nullptr)
        values_.outputs[i] = value_holding(runtime(), std::move(results[i])).release();
    }
  }

  bool is_plain() override {
    const RunNotes notes = notes_on(options_);
    return !notes.has_entries && !notes.needs_runtime && fits();
  }
  const Tensors* inputs() override {
    return inputs_ ? &*inputs_
                   : view(inputs_, values_.input_names, values_.inputs, values_.input_count);
  }
  const Tensors* outputs() override {
    return view(outputs_, values_.output_names, values_.outputs, values_.output_count);
  }

 private:
  const ort::Runtime& runtime() const { return table_.runtime; }

  // Null unless each is a tensor on the CPU with a name of its own. An absent value stays absent.
  const Tensors* view(std::optional<Tensors>& kept, const char* const* names,
                      const OrtValue* const* values, std::size_t count) const try {
    if (count != 0 && (names == nullptr || values == nullptr)) return nullptr;
    Tensors tensors;
    for (std::size_t i = 0; i < count; ++i) {
      auto tensor = values[i] != nullptr ? view_of(runtime(), values[i]) : Tensor();
      if (!tensor || names[i] == nullptr) return nullptr;
      tensors.add(names[i], std::move(*tensor));
    }
    return &kept.emplace(std::move(tensors));
  } catch (const std::runtime_error&) {
    return nullptr;
  }

  // Whether tensors can stand for the arguments.
  bool fits() {
    if (!fits_) fits_ = inputs() != nullptr && runner_->signature().fits(*inputs_) && outputs_fit();
    return *fits_;
  }

  bool outputs_fit() {
    if (outputs() == nullptr || outputs_->empty()) return false;
    const auto& declared = runner_->model().outputs;
    return std::ranges::all_of(*outputs_, [&](const NamedTensor& output) {
      const auto like = std::ranges::find(declared, output.name, &ValueInfo::name);
      const DType given = output.tensor.dtype();
      return like != declared.end() && like->dtype != DType::undefined &&
             (given == DType::undefined || (given == like->dtype && given != DType::string));
    });
  }

  // Throws what the runtime says before it starts to compute.
  void check_with_the_runtime() {
    const OrtApi& api = table_.real();
    const auto stopping = runtime().make(api.ReleaseRunOptions, api.CreateRunOptions);
    runtime().check(api.RunOptionsSetTerminate(stopping.get()));
    runtime().check(api.RunOptionsSetRunLogSeverityLevel(stopping.get(), ORT_LOGGING_LEVEL_FATAL));
    Owned<OrtStatus> status(call_on(session_, stopping.get()), api.ReleaseStatus);
    if (status && api.GetErrorCode(status.get()) == ORT_INVALID_ARGUMENT) check(status.release());
  }

  // Those of an attempt that is not the last.
  void discard_outputs() {
    if (!std::exchange(has_outputs_, false)) return;
    for (std::size_t i = 0; i < values_.output_count; ++i) {
      if (!contains(buffers_, i))
        table_.real().ReleaseValue(std::exchange(values_.outputs[i], nullptr));
    }
  }

  OrtSession* session_;
  Values values_;
  std::vector<std::size_t> buffers_;
  bool has_outputs_ = false;
  std::optional<bool> fits_;
  std::optional<Tensors> inputs_;
  std::optional<Tensors> outputs_;
};

void run_later(const Table& table, OrtSession* session, const OrtRunOptions* options, Values values,
               RunAsyncCallbackFn callback, void* context) {
  Opened& its = opened(table, session);
  static const int kThreads = std::max(2, Host::current().cpus.allowed);
  its.queue.get([](const auto& /*parents*/) { return std::make_shared<Queue>(); })
      .add(
          [=, &table, kept = its.shared_from_this()]() mutable {
            OrtStatus* failure = ValueCall(table, session, options, values).run();
            kept.reset();  // so that a release after the callback is the last
            callback(context, values.outputs, failure == nullptr ? values.output_count : 0,
                     failure);
          },
          kThreads);
}

}  // namespace

void hook_runs(Table& table) {
  const OrtApi& real = table.real();
  table.hook<&OrtApi::Run>([&](OrtSession* session, const OrtRunOptions* options, auto... values) {
    return ValueCall(table, session, options, {values...}).run();
  });
  table.hook<&OrtApi::RunAsync>([&](auto session, auto options, auto input_names, auto inputs,
                                    auto input_count, auto output_names, auto output_count,
                                    auto outputs, auto callback, auto context) {
    run_later(table, session, options,
              {input_names, inputs, input_count, output_names, output_count, outputs}, callback,
              context);
    return nullptr;
  });
  table.hook<&OrtApi::RunWithBinding>([&](OrtSession* session, auto options, auto binding) {
    return BoundCall(table, options, binding).serve(session);
  });
  table.hook<&OrtApi::CreateIoBinding>([&](OrtSession* session, OrtIoBinding** out) {
    BoundCall call(table, nullptr, nullptr);
    if (auto& state = opened(table, session).state) state->runner().serve(call);
    return real.CreateIoBinding(in_use(session), out);
  });
}

}  // namespace whereon::table
