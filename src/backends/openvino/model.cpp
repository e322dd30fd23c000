#include "backends/openvino/model.hpp"

#include <mutex>

#include "backends/openvino/canceller.hpp"
#include "backends/openvino/device.hpp"
#include "backends/openvino/integers.hpp"
#include "backends/openvino/limits.hpp"
#include "backends/openvino/values.hpp"
#include "core/finally.hpp"
#include "core/logging.hpp"
#include "os/locale.hpp"
#include "os/process.hpp"

namespace whereon::backends::openvino {
namespace {

class OpenVinoModel final : public LoadedModel {
 public:
  OpenVinoModel(Library library, const LoadRequest& request)
      : library_(std::move(library)),
        device_(library_, request.accelerators, request.tuning),
        compiled_(nullptr, library_.compiled_free) {
    const ModelInfo& info = request.model.info();
    device_.configure(request.tuning, info);
    Mended mended = mend_model(request.model, request.tuning, device_.is_lowered());
    outputs_ = mended.outputs;
    shapes_follow_inputs_ = mended.shapes_follow_inputs();
    if (request.profiler_folder) device_.set("PERF_COUNT", "YES");
    if (request.optimised) exported_ = read_file(*request.optimised, PTRDIFF_MAX, ErrorCode::model);
    compiled_ =
        request.optimised ? device_.import(exported_) : device_.compile(request.model, mended);
    if (request.save_optimised)
      library_.call(library_.export_file, compiled_.get(), utf8(*request.save_optimised).c_str());
    find_ports(info);
    idle_.push_back(new_request());
    note_settings(request.tuning);
    const std::string provider =
        request.accelerators.empty() ? "cpu" : request.accelerators.front().name;
    note_nodes(provider, info);
    if (request.profiler_folder) make_profiler(provider);
  }

  void run(const Tensors& inputs, Tensors& outputs, const RunControl& control) const override {
    for (const auto& [name, tensor] : inputs) {
      expect_on_cpu(name, tensor);
      if (contains(defaults_, name)) throw always_uses_default("OpenVINO", name);
      expect_32_bits(name, tensor);
    }
    ++runs_;
    const Finally land([&] { --runs_; });
    Owned<Request> own = take_request();
    Request* request = own.get();
    const Finally give_back([&] {
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(own));
    });
    for (const auto& [declared, port] : inputs_) {
      const auto value = view_of(library_, inputs[declared.name], declared);
      library_.call(library_.set_input, request, port.get(), value.get());
    }
    infer(request, control.stop);
    Owned<Value> result(nullptr, library_.value_free);
    outputs_.deliver(outputs, [&](std::size_t i, DType dtype) {
      result = library_.make(library_.value_free, library_.get_output, request, i);
      return view_of(library_, result.get(), dtype);
    });
  }

  bool is_locked() const override { return runs_ != 0; }

 private:
  Owned<Request> take_request() const {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return new_request();
    Owned<Request> request = std::move(idle_.back());
    idle_.pop_back();
    return request;
  }

  void infer(Request* request, Stop* stop) const try {
    std::optional<Canceller> canceller;
    if (stop != nullptr) canceller.emplace(*stop, [&] { library_.cancel(request); });
    library_.check([&] {
      const int status = library_.infer(request);
      if (status != 0 && stop != nullptr && stop->requested()) throw Refusal("the run was stopped");
      return status;
    });
    if (profiler) ++finished_;
  } catch (Refusal& refusal) {
    refusal.blames_input =
        shapes_follow_inputs_ && mentions(refusal.what(), "Eltwise shape infer input shapes dim");
    throw;
  }

  Owned<Request> new_request() const {
    return library_.make(library_.request_free, library_.request_create, compiled_.get());
  }

  std::string property(const char* key) const {
    return library_.text(library_.compiled_get, compiled_.get(), key);
  }

  void find_ports(const ModelInfo& info) {
    const auto expect_type = [&](const Port* port, const ValueInfo& declared) {
      int type = 0;
      library_.call(library_.port_type, port, &type);
      if (type != type_of(declared))
        throw Refusal(strf("OpenVINO does not keep {} as {}", quote(declared.name), declared.type));
    };
    for (const ValueInfo& input : info.inputs) {
      if (input.optional) {
        defaults_.push_back(input.name);
        continue;
      }
      inputs_.emplace_back(input, library_.make(library_.port_free, library_.input_named,
                                                compiled_.get(), input.name.c_str()));
      expect_type(inputs_.back().second.get(), input);
    }
    std::size_t count = 0;
    library_.call(library_.output_count, compiled_.get(), &count);
    if (count != outputs_.count) throw Refusal("OpenVINO's outputs differ from the model's");
    for (std::size_t i = 0; i < info.outputs.size(); ++i) {
      expect_type(library_.make(library_.port_free, library_.output_at, compiled_.get(), i).get(),
                  info.outputs[i]);
    }
  }

  void note_settings(const Tuning& tuning) {
    applied.policy = tuning.policy;
    applied.session_options = options_among(tuning.session_options);
    if (const auto& ignored = device_.options().ignored; !ignored.empty()) {
      diagnostics.push_back({Level::warning, "setting_ignored",
                             strf("the openvino backend ignores the options {}", join(ignored))});
    }
    const std::string type = replace_all(property(kPrecisionKey), "f32", "fp32");
    compute = type == "f16" ? "fp16" : type;
    if (!contains(Names{"fp32", "fp16", "bf16"}, *compute)) compute.reset();
    if (tuning.precision && compute != tuning.precision)
      throw Refusal(strf("OpenVINO compiled the model in {}, not in {}", type, *tuning.precision));
    applied.precision = tuning.precision;
    if (!device_.is_cpu()) return;
    const auto streams =
        std::max<std::int64_t>(1, parse_integer(property("NUM_STREAMS")).value_or(1));
    applied.intra_threads = parse_integer(property("INFERENCE_NUM_THREADS")).value() / streams;
    log(Level::debug, strf("OpenVINO has {} of {}", count_of(streams, "stream"),
                           count_of(*applied.intra_threads, "thread")));
    applied.threads_decided_by = applied.intra_threads == tuning.intra_threads
                                     ? tuning.threads_decided_by
                                 : OpenDevice::has_lost_its_threads() ? "fork"
                                                                      : "backend";
    survives_fork = streams == 1;  // which runs on the caller's thread
  }

  // Those that compute. It is for a model that has had one run at a time, and so one request.
  void for_each_node(const std::function<void(const Node&)>& visit) const {
    Nodes list{};
    library_.call(library_.list_nodes, idle_.front().get(), &list);
    const Owned<Nodes> owned(&list, library_.nodes_free);
    for (const Node& node : std::span(list.nodes, list.size)) {
      // A node that was fused into another has no type.
      if (mentions(node.kernel, "_") && !contains(Names{"Parameter", "Result"}, node.op))
        visit(node);
    }
  }

  // OpenVINO gives each node's mean over all runs, in whole microseconds. The warm-up is
  // subtracted.
  void make_profiler(const std::string& provider) {
    const auto total = [this](const Node& node) {
      return static_cast<double>(node.real_time) * static_cast<double>(finished_) / 1e6;
    };
    profiler = std::make_unique<Profiler>();
    profiler->start = [this, total] {
      for_each_node([&](const Node& node) { warm_up_[node.name] = total(node); });
    };
    profiler->finish = [this, total, provider](Timeline& timeline) {
      timeline.is_averaged = true;
      double start = 0;
      for_each_node([&](const Node& node) {
        const double seconds =
            std::max(0.0, total(node) - warm_up_[node.name]) / static_cast<double>(timeline.runs);
        timeline.spans.push_back({node.name, node.op, provider, start, seconds});
        start += seconds;
      });
    };
  }

  // Only the CPU lists its nodes without being told to time them.
  void note_nodes(const std::string& provider, const ModelInfo& info) {
    if (!device_.is_cpu()) return;
    ProviderNodes share{.provider = provider, .ops = std::map<std::string, std::size_t>()};
    bool has_bf16 = false;
    for_each_node([&](const Node& node) {
      ++share.nodes;
      ++(*share.ops)[node.op];
      has_bf16 = has_bf16 || lower(node.kernel).ends_with("_bf16");
    });
    placement = share.nodes != 0 ? Placement{share} : Placement();
    if (compute != "bf16" || has_bf16) return;
    // It keeps fp32 where bf16 would gain nothing, and does not list the nodes of a subgraph.
    const auto has = [&](const char* op) { return info.ops.contains(op); };
    compute = "fp32";
    if (has("If") || has("Loop") || has("Scan")) compute.reset();
  }

  Library library_;
  OpenDevice device_;
  /// An imported model goes on reading its weights from here.
  std::string exported_;
  Owned<Compiled> compiled_;
  std::vector<std::pair<ValueInfo, Owned<Port>>> inputs_;
  /// The inputs that have a default, which OpenVINO makes a constant.
  std::vector<std::string> defaults_;
  MendedOutputs outputs_;
  bool shapes_follow_inputs_ = false;
  mutable std::atomic<int> runs_{0};
  mutable std::atomic<std::size_t> finished_{0};
  /// The seconds that each node had taken when the profiler started.
  std::map<std::string, double> warm_up_;
  mutable std::mutex mutex_;
  mutable std::vector<Owned<Request>> idle_;
};

}  // namespace

std::unique_ptr<LoadedModel> load_model(const Library& library, const LoadRequest& request) {
  const os::DecimalPoint decimal_point;
  auto loaded = std::make_unique<OpenVinoModel>(library, request);
  os::release_free_memory();  // it has had the weights several times over
  return loaded;
}

}  // namespace whereon::backends::openvino
