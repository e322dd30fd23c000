#include "backends/ort/engine.hpp"

#include <array>
#include <mutex>
#include <utility>

#include "backends/ort/options.hpp"
#include "backends/ort/placement.hpp"
#include "backends/ort/values.hpp"

namespace whereon::backends::ort {
namespace {

// The names and values of one call, on the stack for all but the widest models.
class Arguments {
 public:
  Arguments(const OrtApi& api, std::size_t count) : api_(api), count_(count) {
    if (count > kOnStack) {
      more_names_.resize(count);
      more_values_.resize(count);
      names = more_names_.data();
      values = more_values_.data();
    }
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() {
    for (OrtValue* value : std::span(values, count_)) {
      if (value != nullptr) api_.ReleaseValue(value);
    }
  }

 private:
  static constexpr std::size_t kOnStack = 8;
  const OrtApi& api_;
  std::size_t count_;
  std::array<const char*, kOnStack> few_names_{};
  std::array<OrtValue*, kOnStack> few_values_{};
  std::vector<const char*> more_names_;
  std::vector<OrtValue*> more_values_;

 public:
  const char** names = few_names_.data();
  OrtValue** values = few_values_.data();
};

// The runtime hands such an output back as the input's own memory, and ignores a buffer for it.
std::vector<std::string> outputs_that_are_inputs(const ModelInfo& model) {
  const Names inputs = names_of(model.inputs);
  std::vector<std::string> names;
  for (const auto& output : model.outputs) {
    if (contains(inputs, output.name)) names.push_back(output.name);
  }
  return names;
}

class OrtEngine final : public Engine {
 public:
  OrtEngine(const Runtime& runtime, const Attempt& attempt)
      : runtime_(runtime),
        passed_through_(outputs_that_are_inputs(attempt.model.info())),
        session_(nullptr, runtime.api->ReleaseSession),
        run_options_(nullptr, runtime.api->ReleaseRunOptions) {
    const OrtApi& api = *runtime.api;
    const auto options =
        make_options(runtime, attempt.accelerators, attempt.tuning, own_entries(attempt));
    const auto& path = attempt.model.info().path;
    const auto bytes = attempt.model.bytes();
    session_ = path ? runtime.make(api.ReleaseSession, api.CreateSession, runtime.env,
                                   path->c_str(), options.handle.get())
                    : runtime.make(api.ReleaseSession, api.CreateSessionFromArray, runtime.env,
                                   bytes.data(), bytes.size(), options.handle.get());
    applied_ = options.applied;
    runs_serially_ = options.runs_serially;
    if (runtime.api_version >= kPlacementApi)
      placement_ = recorded_placement(runtime, session_.get());
    if (applied_.shrink_arena == true) {
      run_options_ = runtime.make(api.ReleaseRunOptions, api.CreateRunOptions);
      runtime.check(api.AddRunConfigEntry(run_options_.get(),
                                          "memory.enable_memory_arena_shrinkage", "cpu:0"));
    }
  }

  void run(const Tensors& inputs, Tensors& outputs) const override {
    const OrtApi& api = *runtime_.api;
    Arguments feeds(api, inputs.size());
    Arguments fetches(api, outputs.size());
    std::size_t i = 0;
    for (const auto& [name, tensor] : inputs) {
      feeds.names[i] = name.c_str();
      feeds.values[i++] = to_value(runtime_, tensor).release();
    }
    i = 0;
    for (const auto& output : outputs) {
      fetches.names[i] = output.name.c_str();
      if (is_written_in_place(output)) {
        fetches.values[i] = to_value(runtime_, output.tensor).release();
      }
      ++i;
    }
    {
      std::unique_lock turn(one_at_a_time_, std::defer_lock);
      if (runs_serially_) turn.lock();
      runtime_.check(api.Run(session_.get(), run_options_.get(), feeds.names, feeds.values,
                             inputs.size(), fetches.names, outputs.size(), fetches.values));
    }
    i = 0;
    for (auto& output : outputs) {
      Owned<OrtValue> value(std::exchange(fetches.values[i++], nullptr), api.ReleaseValue);
      if (!is_written_in_place(output)) {
        deliver(to_tensor(runtime_, std::move(value)), output);
      }
    }
  }

  const AppliedSettings& settings() const override { return applied_; }
  const std::optional<Placement>& placement() const override { return placement_; }

 private:
  Entries own_entries(const Attempt& attempt) const {
    Entries entries;
    if (runtime_.api_version >= kPlacementApi) entries[kRecordPlacement] = "1";
    if (!attempt.cpu_allowed) entries["session.disable_cpu_ep_fallback"] = "1";
    const auto& folder = attempt.model.external_folder();
    if (!attempt.model.info().path && folder && !attempt.model.info().external_data.empty()) {
      if (runtime_.api_version < 21) {
        throw Error(ErrorCode::unavailable,
                    "external weights of a model in memory need ONNX Runtime 1.21 or newer", {},
                    {"open the model by its path, or upgrade the runtime"});
      }
      entries["session.model_external_initializers_file_folder_path"] = utf8(*folder);
    }
    return entries;
  }

  bool is_written_in_place(const NamedTensor& output) const {
    const DType dtype = output.tensor.dtype();
    return dtype != DType::undefined && dtype != DType::string &&
           !contains(passed_through_, output.name);
  }

  void deliver(Tensor result, NamedTensor& output) const {
    if (output.tensor.dtype() != DType::undefined) {
      output.tensor.copy_from(result);
    } else {
      output.tensor = contains(passed_through_, output.name) ? result.clone() : std::move(result);
    }
  }

  const Runtime& runtime_;
  std::vector<std::string> passed_through_;
  Owned<OrtSession> session_;
  Owned<OrtRunOptions> run_options_;
  AppliedSettings applied_;
  std::optional<Placement> placement_;
  bool runs_serially_ = false;
  mutable std::mutex one_at_a_time_;
};

}  // namespace

std::unique_ptr<Engine> load_engine(const Runtime& runtime, const Attempt& attempt) {
  return std::make_unique<OrtEngine>(runtime, attempt);
}

}  // namespace whereon::backends::ort
