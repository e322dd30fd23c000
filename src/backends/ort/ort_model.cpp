#include "backends/ort/options.hpp"

#include <atomic>
#include <mutex>
#include <utility>

#include "backends/diagnosis/diagnosis.hpp"
#include "backends/ort/arguments.hpp"
#include "backends/ort/influences.hpp"
#include "backends/ort/placement.hpp"
#include "backends/ort/profiler.hpp"
#include "backends/ort/runtime_log.hpp"
#include "backends/ort/values.hpp"
#include "os/denormals.hpp"
#include "providers/session_options.hpp"

namespace whereon::backends::ort {
namespace {

// The runtime hands such an output back as the input's own memory, and ignores a buffer for it.
std::vector<std::string> outputs_that_are_inputs(const ModelInfo& model) {
  const Names inputs = names_of(model.inputs);
  std::vector<std::string> names;
  for (const auto& output : model.outputs) {
    if (contains(inputs, output.name)) names.push_back(output.name);
  }
  return names;
}

// The declared types of those that are not plain tensors.
Entries composites_among(const std::vector<ValueInfo>& values) {
  Entries types;
  for (const auto& value : values) {
    if (value.type != to_string(value.dtype)) types[value.name] = value.type;
  }
  return types;
}

// A child would rather load the model again than go on without threads that the user asked for.
bool insists_on_threads(const Tuning& tuning) {
  return tuning.intra_threads > 1 &&
         (tuning.has_fixed_threads() || tuning.threads_decided_by == "workers");
}

// DirectML crashes if two of its sessions load, run or end at once.
std::unique_lock<std::mutex> turn_if(bool is_serial) {
  static auto* const mutex = new std::mutex;
  return is_serial ? std::unique_lock(*mutex) : std::unique_lock<std::mutex>();
}

class OrtModel final : public LoadedModel, Lent {
 public:
  OrtModel(const Runtime& runtime, const Recipe& recipe, const std::vector<fs::path>& custom_ops,
           const LoadRequest& request, const Program* program)
      : runtime_(runtime),
        passed_through_(outputs_that_are_inputs(request.model.info())),
        composite_inputs_(composites_among(request.model.info().inputs)),
        composite_outputs_(composites_among(request.model.info().outputs)),
        run_options_(nullptr, runtime.api->ReleaseRunOptions) {
    const auto options = make_options(runtime, recipe, program);
    applied = options.applied;
    const OrtApi& api = *runtime.api;
    if (request.optimised)
      runtime.check(api.SetSessionGraphOptimizationLevel(options.handle.get(), ORT_DISABLE_ALL));
    if (const auto& file = request.save_optimised)
      runtime.check(api.SetOptimizedModelFilePath(options.handle.get(), file->c_str()));
    if (const auto& folder = request.profiler_folder)
      runtime.check(api.EnableProfiling(options.handle.get(), (*folder / "profile").c_str()));
    for (const fs::path& library : custom_ops)
      register_custom_ops(runtime, options.handle.get(), library);
    runs_serially_ = recipe.runs_serially;
    flushes_denormals_ = providers::is_on(applied.session_options, providers::kDenormalsAsZero) &&
                         !takes_options_from_model();
    survives_fork = request.accelerators.empty() && applied.parallel != true &&
                    (program != nullptr || !insists_on_threads(request.tuning));
    load(request.model, options.handle.get(), program);
    if (request.profiler_folder)
      profiler = std::make_unique<Profiler>(
          Profiler{std::bind_front(read_profile, std::cref(runtime), session_.get())});
    if (applied.shrink_arena == true || logs_verbosely_) run_options_ = make_run_options();
    if (!request.accelerators.empty()) {
      device_memory_ = find_device_memory(runtime, session_.get(), request.accelerators.front());
    }
  }

  OrtModel(const OrtModel&) = delete;
  OrtModel& operator=(const OrtModel&) = delete;
  ~OrtModel() override { delete spare_.load(); }

  void run(const Tensors& inputs, Tensors& outputs, const RunControl& control) const override {
    const OrtApi& api = *runtime_.api;
    std::unique_ptr<Frame> frame(spare_.exchange(nullptr));
    if (!frame) frame = std::make_unique<Frame>(api);
    if (control.stop == nullptr) {
      run_with(run_options_.get(), *frame, inputs, outputs, control.on_device);
    } else {
      if (!frame->stoppable) frame->stoppable = make_run_options();
      OrtRunOptions* options = frame->stoppable.get();
      const Stop::Listener listener(*control.stop, [&api, options] {
        api.ReleaseStatus(api.RunOptionsSetTerminate(options));
      });
      run_with(options, *frame, inputs, outputs, control.on_device);
    }
    const bool was_stopped = control.stop != nullptr && control.stop->requested();
    if (!was_stopped && frame->feeds.has_only_views())
      frame.reset(spare_.exchange(frame.release()));
  }

  std::shared_ptr<OrtSession> session() const override { return session_; }
  OrtStatus* in_turn(const OrtRunOptions* options, const Run& run) const override {
    const Turn turn(*this);
    return run(session_.get(), options != nullptr ? options : run_options_.get());
  }

 private:
  using OnDevice = std::span<const std::string>;

  // What a call of the runtime's needs around it.
  struct Turn {
    explicit Turn(const OrtModel& model) : lock(turn_if(model.runs_serially_)) {
      // Reading the mode twice more would show in a tiny run.
      if (model.flushes_denormals_ != os::Denormals::are_zero())
        denormals.emplace(model.flushes_denormals_);
    }

    std::unique_lock<std::mutex> lock;
    std::optional<os::Denormals> denormals;
  };

  // What one run gives the runtime. To make it costs a sixth of a small model's run.
  struct Frame {
    explicit Frame(const OrtApi& api)
        : feeds(api), fetches(api), stoppable(nullptr, api.ReleaseRunOptions) {}

    Arguments feeds;
    Arguments fetches;
    /// Of its own, so that other runs go on.
    Owned<OrtRunOptions> stoppable;
  };

  void run_with(const OrtRunOptions* options, Frame& frame, const Tensors& inputs, Tensors& outputs,
                OnDevice on_device) const {
    Arguments& feeds = frame.feeds;
    Arguments& fetches = frame.fetches;
    feeds.resize(inputs.size());
    fetches.resize(outputs.size());
    std::size_t i = 0;
    for (const auto& input : inputs) {
      if (input.tensor.kind() == Tensor::Kind::none) continue;  // absent is left out
      feeds.names[i] = input.name.c_str();
      feeds.set(i++, input.tensor, [&] { return value_over(input); });
    }
    feeds.resize(i);
    i = 0;
    for (const auto& output : outputs) {
      fetches.names[i] = output.name.c_str();
      if (is_written_in_place(output)) fetches.values[i] = value_over(output).release();
      ++i;
    }
    const bool keeps = !on_device.empty() && device_memory_;
    if (device_memory_) await_producers(inputs, outputs);
    {
      const Turn turn(*this);
      if (keeps) {
        run_bound(options, feeds, fetches, on_device);
      } else {
        runtime_.check(runtime_.api->Run(session_.get(), options, feeds.names.data(),
                                         feeds.values.data(), feeds.size(), fetches.names.data(),
                                         fetches.size(), fetches.values.data()));
      }
    }
    i = 0;
    for (auto& output : outputs) {
      Owned<OrtValue> value = fetches.take(i++);
      if (keeps && contains(on_device, output.name) && !composite_outputs_.contains(output.name)) {
        output.tensor = kept_tensor(std::move(value));
      } else if (!is_written_in_place(output)) {
        deliver(result_of(std::move(value), output.name), output.tensor);
      }
    }
  }

  // The providers' streams do not wait for the one that fills a caller's tensor.
  void await_producers(const Tensors& inputs, const Tensors& outputs) const {
    const auto is_on_device = [](const NamedTensor& item) { return item.tensor.on_device(); };
    if (device_memory_->location.type == Location::cuda &&
        (std::ranges::any_of(inputs, is_on_device) || std::ranges::any_of(outputs, is_on_device)))
      wait_for_cuda(device_memory_->location.id);
  }

  // A program's session keeps its logger, so only a runtime that records placement tells it.
  void load(const model::ModelFile& model, OrtSessionOptions* options, const Program* program) {
    const OrtApi& api = *runtime_.api;
    const bool records = records_placement(runtime_, model.info());
    logs_verbosely_ = program == nullptr && !records;
    // A logger of the session's own: the environment's may be the application's.
    if (program == nullptr)
      runtime_.check(api.SetUserLoggingFunction(options, forward_log, nullptr));
    if (logs_verbosely_)
      runtime_.check(api.SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_VERBOSE));
    const LogCapture log;
    auto turn = turn_if(runs_serially_);
    auto made = runtime_.load(options, model.info().path, model.bytes(),
                              program != nullptr ? program->prepacked : nullptr);
    turn = {};
    session_.reset(made.release(), [&api, is_serial = runs_serially_](OrtSession* session) {
      const auto last_turn = turn_if(is_serial);
      api.ReleaseSession(session);
    });
    if (records) placement = recorded_placement(runtime_, session_.get());
    if (logs_verbosely_) placement = logged_placement(log.placements);
    diagnostics = log.useful_warnings();
    if (program != nullptr) handle = static_cast<Lent*>(this);
  }

  Owned<OrtRunOptions> make_run_options() const {
    const OrtApi& api = *runtime_.api;
    auto options = runtime_.make(api.ReleaseRunOptions, api.CreateRunOptions);
    if (logs_verbosely_)
      runtime_.check(
          api.RunOptionsSetRunLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_WARNING));
    if (applied.shrink_arena == true)
      runtime_.check(api.AddRunConfigEntry(options.get(), kShrinkArena, "cpu:0"));
    return options;
  }

  Owned<OrtValue> value_over(const NamedTensor& item) const {
    if (item.tensor.kind() != Tensor::Kind::tensor)
      return to_composite_value(runtime_, item.tensor, composite_inputs_.at(item.name));
    if (!item.tensor.on_device()) return to_value(runtime_, item.tensor, runtime_.cpu_memory);
    if (!device_memory_ || device_memory_->location != item.tensor.location()) {
      throw Error(
          ErrorCode::input,
          strf("{} is in the memory of a device that the session does not use", quote(item.name)));
    }
    return to_value(runtime_, item.tensor, device_memory_->info.get());
  }

  // Only a binding can tell the runtime where to leave an output that it allocates itself.
  void run_bound(const OrtRunOptions* options, const Arguments& feeds, Arguments& fetches,
                 OnDevice on_device) const {
    const OrtApi& api = *runtime_.api;
    const auto binding = runtime_.make(api.ReleaseIoBinding, api.CreateIoBinding, session_.get());
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      runtime_.check(api.BindInput(binding.get(), feeds.names[i], feeds.values[i]));
    }
    for (const char* name : fetches.names) {
      const auto* memory =
          contains(on_device, name) ? device_memory_->info.get() : runtime_.cpu_memory;
      runtime_.check(api.BindOutputToDevice(binding.get(), name, memory));
    }
    OrtAllocator* allocator = runtime_.allocator();
    runtime_.check(api.SynchronizeBoundInputs(binding.get()));
    runtime_.check(api.RunWithBinding(session_.get(), options, binding.get()));
    runtime_.check(api.SynchronizeBoundOutputs(binding.get()));
    OrtValue** results = nullptr;
    std::size_t count = 0;
    runtime_.check(api.GetBoundOutputValues(binding.get(), allocator, &results, &count));
    std::copy_n(results, count, fetches.values.begin());
    allocator->Free(allocator, static_cast<void*>(results));
  }

  // A device's allocator dies with its session, so the tensor keeps that alive too.
  Tensor kept_tensor(Owned<OrtValue> value) const {
    const auto* memory =
        runtime_.ask<const OrtMemoryInfo*>(runtime_.api->GetTensorMemoryInfo, value.get());
    const Location location = location_of(runtime_, memory);
    const auto owner = std::make_shared<std::pair<std::shared_ptr<OrtSession>, Tensor>>(
        session_, to_tensor(runtime_, std::move(value)));
    Tensor& held = owner->second;
    return Tensor::borrow(held.dtype(), held.shape(), held.mutable_data(), held.size_bytes(), owner)
        .located_at(location);
  }

  bool is_written_in_place(const NamedTensor& output) const {
    const DType dtype = output.tensor.dtype();
    return dtype != DType::undefined && dtype != DType::string &&
           !contains(passed_through_, output.name);
  }

  Tensor result_of(Owned<OrtValue> value, const std::string& name) const {
    if (composite_outputs_.contains(name)) return from_any_value(runtime_, std::move(value));
    Tensor result = to_tensor(runtime_, std::move(value));
    if (contains(passed_through_, name)) result = result.clone();
    return result;
  }

  const Runtime& runtime_;
  std::vector<std::string> passed_through_;
  Entries composite_inputs_;
  Entries composite_outputs_;
  std::shared_ptr<OrtSession> session_;
  std::optional<DeviceMemory> device_memory_;
  Owned<OrtRunOptions> run_options_;
  bool runs_serially_ = false;
  bool logs_verbosely_ = false;
  bool flushes_denormals_ = false;
  /// That of the last run that went well, unless another run has taken it.
  mutable std::atomic<Frame*> spare_{nullptr};
};

}  // namespace

std::unique_ptr<LoadedModel> load_model(const Runtime& runtime, const Recipe& recipe,
                                        const std::vector<fs::path>& custom_ops,
                                        const LoadRequest& request, const Program* program) {
  return std::make_unique<OrtModel>(runtime, recipe, custom_ops, request, program);
}

}  // namespace whereon::backends::ort
