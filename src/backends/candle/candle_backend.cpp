#include "backends/candle/library.hpp"
#include "backends/diagnosis/diagnosis.hpp"
#include "backends/finding.hpp"
#include "backends/flaws.hpp"
#include "core/text.hpp"
#include "os/system.hpp"

namespace whereon::backends::candle {
namespace {

std::size_t index_of(const Step& step) {
  const auto option = step.options.find("device_id");
  const auto index =
      option != step.options.end() ? parse_integer(option->second) : step.index.value_or(0);
  if (!index || *index < 0) throw Refusal("device_id must be an integer, 0 or more");
  return static_cast<std::size_t>(*index);
}

// rust/src/mending.rs restates the forms that depend on a run's shapes.
Flaws candles_flaws() {
  using model::Facts;
  using model::Node;
  return {
      {"AveragePool MaxPool", "with ceil_mode=1",
       [](const Node& node, const Facts&) { return node.integer("ceil_mode") != 0; }},
      {"Dropout", "with training_mode",
       [](const Node& node, const Facts&) { return node.inputs.size() > 2; }},
      {"Gelu", "with approximate=tanh",
       [](const Node& node, const Facts&) { return node.text("approximate") == "tanh"; }},
      {"ScatterND", "with a reduction",
       [](const Node& node, const Facts&) {
         return !contains(Names{"", "none"}, node.text("reduction"));
       }},
      {"Shape", "with start or end",
       [](const Node& node, const Facts&) { return !node.attributes.empty(); }},
      flaws::float16_steps("Exp Log LogSoftmax ReduceSum Sub"),
  };
}

// Its words for what ONNX itself forbids.
bool is_the_inputs_fault(std::string_view words) {
  const std::string_view op = words.substr(0, words.find(' '));
  return (op == "Gather" && mentions(words, "invalid index")) ||
         (contains(Names{"Add", "Div", "Mul", "Sub"}, op) &&
          mentions(words, "shape mismatch in broadcast"));
}

// No exception may pass through Rust, so one waits here.
struct Results {
  std::vector<Tensor> tensors;
  std::exception_ptr failure;

  static void receive(void* context, const View* view) noexcept {
    auto& results = *static_cast<Results*>(context);
    try {
      const Shape shape(view->shape.data, view->shape.data + view->shape.size);
      results.tensors.push_back(
          Tensor::borrow(static_cast<DType>(view->dtype), shape, view->bytes.data, view->bytes.size)
              .clone());
    } catch (...) {
      results.failure = std::current_exception();
    }
  }
};

class CandleModel final : public LoadedModel {
 public:
  CandleModel(const Library& library, const LoadRequest& request)
      : library_(library), model_(nullptr, library.close) {
    Mended mended(request.model, "candle", candles_flaws());
    shapes_follow_inputs_ = mended.shapes_follow_inputs();
    applied.policy = request.tuning.policy;
    const ModelInfo& info = request.model.info();
    for (const auto& output : info.outputs) output_types_[output.name] = output.dtype;
    const Step step = request.accelerators.empty() ? Step{"cpu"} : request.accelerators.front();
    const int threads = request.tuning.intra_threads.value_or(0);
    // Beside the session's pool candle keeps one for the whole process, which would fit no quota
    // and hang after a fork. With one thread it is the caller alone.
    os::set_env_default("CANDLE_NUM_THREADS", "1");

    const std::string path = utf8(info.path.value_or(""));
    const std::string folder = utf8(request.model.external_folder().value_or(""));
    const bool reads_the_file = !mended.is_changed() && info.path && is_utf8(path) &&
                                request.model.reach() != model::Reach::elsewhere;
    const std::string bytes = reads_the_file ? "" : mended.take_bytes();
    const Request call{reads_the_file ? list_of(path) : list_of(""),
                       list_of(bytes),
                       reads_the_file ? list_of(folder) : list_of(""),
                       list_of(step.name),
                       index_of(step),
                       static_cast<std::size_t>(threads)};
    Model* opened = nullptr;
    library.check(library.open(&call, &opened));
    model_.reset(opened);

    ProviderNodes share{.provider = step.name, .ops = std::map<std::string, std::size_t>()};
    applied.intra_threads = static_cast<int>(library.describe(opened, count_node, &share));
    applied.threads_decided_by =
        applied.intra_threads == threads ? request.tuning.threads_decided_by : "backend";
    placement = share.nodes != 0 ? Placement{share} : Placement();
  }

  void run(const Tensors& inputs, Tensors& outputs, const RunControl& control) const override {
    std::vector<View> feeds;
    for (const auto& [name, tensor] : inputs) {
      expect_on_cpu(name, tensor);
      feeds.push_back({list_of(name),
                       static_cast<std::int32_t>(tensor.dtype()),
                       {tensor.shape().data(), tensor.shape().size()},
                       {static_cast<const char*>(tensor.data()), tensor.size_bytes()}});
    }
    std::vector<View> wanted;
    for (const auto& output : outputs)
      wanted.push_back(
          {list_of(output.name), static_cast<std::int32_t>(output_types_.at(output.name))});
    Results results;
    try {
      library_.check(library_.run(model_.get(), {feeds.data(), feeds.size()},
                                  {wanted.data(), wanted.size()},
                                  control.stop != nullptr ? &control.stop->requested() : nullptr,
                                  Results::receive, &results));
    } catch (Refusal& refusal) {
      refusal.blames_input = shapes_follow_inputs_ && is_the_inputs_fault(refusal.what());
      throw;
    }
    if (results.failure) std::rethrow_exception(results.failure);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      deliver(std::move(results.tensors[i]), outputs[i]);
  }

 private:
  static void count_node(void* context, List<char> name) noexcept {
    auto& share = *static_cast<ProviderNodes*>(context);
    ++share.nodes;
    ++(*share.ops)[{name.data, name.size}];
  }

  Library library_;
  std::unique_ptr<Model, void (*)(Model*)> model_;
  std::map<std::string, DType> output_types_;
  bool shapes_follow_inputs_ = false;
};

class CandleBackend final : public BackendOn<Library> {
 public:
  using BackendOn::BackendOn;

  RuntimeReport runtime() const override {
    return report_of(library_.version(), split(library_.devices(), ','));
  }

  std::variant<Registered, Failure> probe(const Step& step, const Host& host) const override {
    if (!contains(runtime().offers, step.name)) {
      const std::string option = "WHEREON_CANDLE_" + upper(step.name);
      return Failure{Reason::not_compiled,
                     {strf("the candle library was built with {}=OFF", option)},
                     {strf("build whereon with -D{}=ON", option)}};
    }
    Registered registered{{.kind = DeviceKind::gpu, .software = false}};
    if (const auto driver = step.name == "cuda" ? ask_cuda_driver(step, host, {}) : std::nullopt) {
      if (const auto* failure = std::get_if<Failure>(&*driver)) return *failure;
      registered.device = std::get<Device>(*driver);
      registered.device.tf32 = false;  // candle leaves it off
    }
    for (const auto& [key, value] : step.options) {
      if (key != "device_id") {
        registered.warnings.push_back({Level::warning, "setting_ignored",
                                       strf("candle has no option {}.{}", step.name, key)});
      }
    }
    try {
      library_.check(library_.probe(list_of(step.name), index_of(step)));
    } catch (const Refusal& refusal) {
      return Failure{Reason::no_device, {refusal.what()}};
    }
    return registered;
  }

  AppliedSettings check_tuning(const Tuning& tuning) const override {
    return {.policy = tuning.policy,
            .intra_threads = tuning.intra_threads,
            .threads_decided_by = tuning.threads_decided_by};
  }

  std::unique_ptr<LoadedModel> load(const LoadRequest& request) const override {
    return std::make_unique<CandleModel>(library_, request);
  }
};

OpenedBackend open(const Libraries& libraries) {
  return find_backend({.name = "candle",
                       .stem = "whereon_candle",
                       .hint = "install Rust, then build whereon with -DWHEREON_CANDLE=ON",
                       .named = libraries.runtime},
                      open_as<CandleBackend>);
}

}  // namespace

BackendInfo backend_info() {
  return {.title = "candle",
          .accelerators = {"cuda", "metal"},
          .automatic = {"metal", "cuda"},
          .tuned_by = Names{"intra_threads"},
          .open = open};
}

}  // namespace whereon::backends::candle
