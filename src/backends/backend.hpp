#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include <whereon/error.hpp>
#include <whereon/host.hpp>
#include <whereon/plan.hpp>
#include <whereon/report.hpp>
#include <whereon/tensor.hpp>
#include <whereon/timeline.hpp>

#include "backends/stop.hpp"
#include "core/caller.hpp"
#include "model/model_file.hpp"
#include "registry/backends.hpp"

// The one interface behind which the runtimes sit. A backend does what it is told and says what
// came of it; the session decides what to try next.
namespace whereon::backends {

/// A runtime's refusal to load or to run, in its own words.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// The accelerator that did not register, where that is what failed.
  std::optional<std::string> unregistered;
  /// The runtime holds the input at fault, so no other provider would do better.
  bool blames_input = false;
  /// No other candidate may try the run.
  bool is_final = false;
  /// What a failed run is counted and reported as.
  ErrorCode code = ErrorCode::inference;
  /// The exception, where the runtime is driven from another language.
  std::shared_ptr<void> origin;
};

/// Only the runtime can do what an application has asked of it. No other candidate is tried.
class NotForWhereon : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// What a caller asks of one run, beyond its tensors.
struct RunControl {
  /// The outputs to leave in the accelerator's memory.
  std::span<const std::string> on_device{};
  /// A backend that can end a run early listens to this, and then throws a `Refusal`.
  Stop* stop = nullptr;
};

/// A runtime's own profiler, for a model that one thread runs.
struct Profiler {
  /// Fills in the spans of the last `timeline.runs`. Throws `Refusal`.
  std::function<void(Timeline& timeline)> finish;
  /// The runs so far were to warm up.
  std::function<void()> start = [] {};
};

/// A model loaded on a runtime.
class LoadedModel {
 public:
  virtual ~LoadedModel() = default;

  /// Computes each of `outputs`: into its tensor if it has one, else into a new one. Names, types
  /// and shapes have been checked. Safe from many threads. Throws `Refusal`.
  virtual void run(const Tensors& inputs, Tensors& outputs,
                   const RunControl& control = {}) const = 0;

  /// Whether a run holds a lock of the model's, which a child forked now would never get.
  virtual bool is_locked() const { return false; }

  AppliedSettings applied;
  /// From a backend that has fitted their options to its runtime.
  std::vector<Step> accelerators;
  /// The lowest floating type that it computes in, from a backend that `tells_compute`.
  std::optional<std::string> compute;
  /// Empty where the runtime cannot say.
  std::optional<Placement> placement;
  /// What the runtime has warned of, or has not applied.
  std::vector<Diagnostic> diagnostics;
  /// A forked child can go on running it, on the calling thread alone.
  bool survives_fork = false;
  /// The runtime's own session, from a backend whose runtime an application drives too.
  void* handle = nullptr;
  /// Set if the load asked for it, and the backend has one.
  std::unique_ptr<Profiler> profiler;
};

/// Hands a runtime's result over: into the caller's buffer, if `output` is one.
inline void deliver(Tensor&& result, Tensor& output) {
  if (output.dtype() != DType::undefined) return output.copy_from(result);
  output = std::move(result);
}

/// For a backend that takes no tensors on a device. Throws an `input` error.
inline void expect_on_cpu(const std::string& name, const Tensor& tensor) {
  if (!tensor.on_device()) return;
  throw Error(ErrorCode::input,
              strf("{} is in device memory, which this backend cannot read", quote(name)));
}

/// For a backend that makes a constant of an input with a default.
inline Error always_uses_default(std::string_view runtime, const std::string& input) {
  return {ErrorCode::input,
          strf("{} always uses the default of the input {}", runtime, quote(input)),
          {},
          {"omit that input, or use " + spelled("backend", "ort")}};
}

/// For a backend that reads no .ort files. Throws a `Refusal`.
inline void expect_onnx(const ModelInfo& model) {
  if (model.format != "onnx") throw Refusal("only ONNX Runtime can load the .ort format");
}

struct LoadRequest {
  const model::ModelFile& model;
  /// In order of priority; none for the CPU alone.
  std::span<const Step> accelerators;
  const Tuning& tuning;
  bool cpu_allowed = true;
  /// What `save_optimised` wrote for this model and tuning, to be loaded in its place.
  std::optional<fs::path> optimised{};
  /// Where a backend that `saves_optimised` writes the optimised model; its weights go beside it.
  std::optional<fs::path> save_optimised{};
  /// Turns the profiler on, and gives it a folder for its files.
  std::optional<fs::path> profiler_folder{};
};

/// An accelerator that registers.
struct Registered {
  Device device{};
  /// What may yet go wrong on it.
  std::vector<Diagnostic> warnings{};
};

/// What decides a model's numbers besides its files, the providers and the tuning.
struct Influences {
  Entries known{};
  /// Why there may be more.
  std::vector<std::string> unseen{};
  /// They would not work on an optimised copy of the model.
  bool need_the_original = false;

  void add(const Influences& more) {
    known.insert(more.known.begin(), more.known.end());
    append(unseen, more.unseen);
    need_the_original = need_the_original || more.need_the_original;
  }
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual RuntimeReport runtime() const = 0;

  /// The providers that the configured plugins offer. Empty if one of them is unusable, since it
  /// might have offered any name.
  virtual std::optional<std::vector<std::string>> plugin_providers() const {
    return std::vector<std::string>();
  }

  virtual Influences influences(const ModelInfo& /*model*/) const { return {}; }

  /// Registers one accelerator on throw-away options: the device that it opens, or why not.
  virtual std::variant<Registered, Failure> probe(const Step& step, const Host& host) const = 0;

  /// Applies the tuning to throw-away options. Throws `Error` for what this runtime lacks.
  virtual AppliedSettings check_tuning(const Tuning& tuning) const = 0;

  /// Loads the model, starting from clean options. Throws `Refusal`, or `Error` like
  /// `check_tuning`.
  virtual std::unique_ptr<LoadedModel> load(const LoadRequest& request) const = 0;

  /// For a backend that `saves_optimised`: the name of the file.
  virtual std::string_view optimised_file() const { return "model.onnx"; }
};

/// Where the user wants a backend's libraries to come from.
struct Libraries {
  std::optional<fs::path> runtime{};
  std::vector<fs::path> plugins{};
  std::vector<fs::path> custom_ops{};
  /// Set to start the runtime with one pool of threads for all sessions.
  std::optional<Tuning> shared_threads{};
};

/// A backend, or the error that says why there is none.
struct OpenedBackend {
  std::shared_ptr<const Backend> backend{};
  std::optional<Error> error{};
  std::vector<RejectedLibrary> rejected{};
  /// Warnings about the plugins.
  std::vector<Diagnostic> diagnostics{};
};

}  // namespace whereon::backends
