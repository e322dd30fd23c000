#include "backends/ort/given_options.hpp"

#include <set>
#include <utility>

#include "backends/ort/placement.hpp"
#include "backends/ort/runtime_log.hpp"
#include "backends/ort/tuning.hpp"
#include "backends/ort/values.hpp"
#include "model/building.hpp"

namespace whereon::backends::ort {
namespace {

constexpr std::string_view kOptionsLine = "Session Options {";

// A copy that writes no profile, and tells `LogCapture` everything.
Owned<OrtSessionOptions> talkative_copy(const Runtime& runtime, const OrtSessionOptions* options) {
  const OrtApi& api = *runtime.api;
  auto copy = runtime.make(api.ReleaseSessionOptions, api.CloneSessionOptions, options);
  runtime.check(api.DisableProfiling(copy.get()));
  runtime.check(api.SetUserLoggingFunction(copy.get(), forward_log, nullptr));
  runtime.check(api.SetSessionLogSeverityLevel(copy.get(), ORT_LOGGING_LEVEL_VERBOSE));
  return copy;
}

std::string line_with(const LogCapture& log, std::string_view words) {
  const auto found = std::ranges::find_if(
      log.details, [&](const std::string& line) { return mentions(line, words); });
  return found != log.details.end() ? *found : "";
}

// A session logs its options before it finds that there is no model.
std::string logged_options(const Runtime& runtime, const OrtSessionOptions* options) {
  const LogCapture log(/*with_details=*/true);
  runtime.words_on_no_model(talkative_copy(runtime, options).get());
  return line_with(log, kOptionsLine);
}

// What follows the first `key`, up to a space.
std::string_view value_after(std::string_view line, std::string_view key) {
  const auto at = line.find(key);
  line = at == std::string_view::npos ? "" : line.substr(at + key.size());
  return line.substr(0, line.find(' '));
}

std::optional<int> threads_in(std::string_view line, std::string_view pool) {
  const auto count = parse_integer(
      value_after(line, strf("{}_op_param:OrtThreadPoolParams {{ thread_pool_size: ", pool)));
  return count > 0 ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

Entries entries_on(const Runtime& runtime, const OrtSessionOptions* options) {
  const OrtApi& api = *runtime.api;
  return runtime.entries_in(
      runtime.make(api.ReleaseKeyValuePairs, api.GetSessionOptionsConfigEntries, options).get());
}

void read_settings(const Runtime& runtime, const OrtSessionOptions* options, GivenOptions& given) {
  const std::string line = logged_options(runtime, options);
  const Names keys{"graph_optimization_level:",
                   "intra_op_param:OrtThreadPoolParams { thread_pool_size: ",
                   "enable_cpu_mem_arena:",
                   "use_per_session_threads:",
                   "use_deterministic_compute:",
                   "optimized_model_filepath:",
                   "config_options:"};
  if (!std::ranges::all_of(keys, [&](auto key) { return mentions(line, key); }))
    throw Refusal("this runtime does not log them as whereon expects");
  Settings& settings = given.settings;
  Names levels{"none", "basic", "extended"};
  if (runtime.api_version >= 23) levels.emplace_back("layout");
  if (const auto level = parse_integer(value_after(line, "graph_optimization_level:"));
      level && std::cmp_less(*level, levels.size()))
    settings.opt_level = levels.at(static_cast<std::size_t>(*level));
  settings.intra_threads = threads_in(line, "intra");
  settings.inter_threads = threads_in(line, "inter");
  if (value_after(line, "enable_cpu_mem_arena:") == "0") settings.cpu_arena = false;
  if (value_after(line, "use_per_session_threads:") == "0") settings.shared_threads = true;
  if (value_after(line, "use_deterministic_compute:") == "1")
    given.influences.known["deterministic_compute"] = "1";
  if (runtime.api_version >= 23) {
    settings.session_options = entries_on(runtime, options);
  } else if (mentions(line.substr(line.find("config_options:") + sizeof "config_options"), ":")) {
    given.influences.unseen.emplace_back("ONNX Runtime before 1.23 does not list their entries");
  }
  given.forbids_the_cpu = mentions(line, strf("{}: 1", kNoCpuFallback));
  const std::string_view saves_to = value_after(line, "optimized_model_filepath:");
  given.influences.need_the_original = (!saves_to.empty() && saves_to != R"("")") ||
                                       !given.influences.known.empty() ||
                                       settings.session_options.contains("ep.context_enable");
}

// y = Sum(Relu(x), weights...), with the names of the model's weights and free dimensions, so that
// whatever the options do to those shows.
std::string model_like(const std::vector<std::string>& weight_names, std::set<std::string> sizes) {
  model::Node sum{"Sum", {"whereon_active"}, {"whereon_y"}};
  append(sum.inputs, weight_names);
  std::vector<NamedTensor> weights;
  weights.reserve(weight_names.size());
  for (const auto& name : weight_names) weights.push_back({name, Tensor(std::vector{1.0F}, {})});
  sizes.erase("");
  std::vector shape{Dimension{1}};
  for (const std::string& name : sizes) shape.push_back({.name = name});
  return model::build_model({.nodes = {{"Relu", {"whereon_x"}, {"whereon_active"}}, sum},
                             .inputs = {{"whereon_x", DType::float32, "", shape}},
                             .outputs = {{"whereon_y", DType::float32, "", shape}},
                             .weights = weights});
}

void read_effects(const Runtime& runtime, const OrtSessionOptions* options,
                  const std::string& bytes, GivenOptions& given) {
  const OrtApi& api = *runtime.api;
  const LogCapture log(/*with_details=*/true);
  const auto copy = talkative_copy(runtime, options);
  const bool records = runtime.api_version >= kPlacementApi;
  const Entries entries{{"session.record_ep_graph_assignment_info", "1"},
                        {"session.load_model_format", "ONNX"},
                        {"ep.context_enable", "0"},
                        {kNoCpuFallback, "0"}};
  for (const auto& [key, value] : entries) {
    const auto present = given.settings.session_options.find(key);
    if (present == given.settings.session_options.end() ? value == "1" : present->second != value)
      runtime.check(api.AddSessionConfigEntry(copy.get(), key.c_str(), value.c_str()));
  }
  runtime.check(api.SetOptimizedModelFilePath(copy.get(), fs::path().c_str()));
  runtime.check(api.SetSessionGraphOptimizationLevel(copy.get(), ORT_ENABLE_BASIC));
  if (!given.settings.shared_threads) runtime.check(api.SetIntraOpNumThreads(copy.get(), 1));
  disarm_selection_policy(runtime, copy.get());
  const auto session = runtime.make(api.ReleaseSession, api.CreateSessionFromArray, runtime.env,
                                    bytes.data(), bytes.size(), copy.get());
  if (const auto placement =
          records ? recorded_placement(runtime, session.get()) : logged_placement(log.placements)) {
    given.providers.emplace();
    for (const ProviderNodes& share : *placement) {
      if (share.provider != "cpu") given.providers->push_back(share.provider);
    }
  }
  given.replaces_weights = !line_with(log, "user supplied initializer").empty() ||
                           !line_with(log, "Replaced external initializer").empty();
  if (given.replaces_weights) given.influences.unseen.emplace_back("the options replace weights");
  const auto input =
      runtime.make(api.ReleaseTypeInfo, api.SessionGetInputTypeInfo, session.get(), std::size_t{0});
  const OrtTensorTypeAndShapeInfo* tensor = nullptr;
  std::size_t rank = 0;
  runtime.check(api.CastTypeInfoToTensorInfo(input.get(), &tensor));
  runtime.check(api.GetDimensionsCount(tensor, &rank));
  Shape sizes(rank);
  runtime.check(api.GetDimensions(tensor, sizes.data(), rank));
  if (std::ranges::count(sizes, -1) + 1 == std::ssize(sizes)) return;
  for (const auto size : sizes) given.influences.known["free_dimensions"] += strf("{} ", size);
  given.influences.need_the_original = true;
}

// Log text is no interface. So whereon replaces a weight itself, in both ways, and must hear of it.
bool tells_of_replaced_weights(const Runtime& runtime) {
  const OrtApi& api = *runtime.api;
  const char* name = "weight";
  const Tensor tensor(DType::float32, {});
  const auto value = to_value(runtime, tensor, runtime.cpu_memory);
  const OrtValue* weight = value.get();
  return std::ranges::all_of(std::array{false, true}, [&](bool is_external) {
    const auto options = runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
    runtime.check(is_external ? api.AddExternalInitializers(options.get(), &name, &weight, 1)
                              : api.AddInitializer(options.get(), name, weight));
    GivenOptions heard;
    try {
      read_effects(runtime, options.get(), model_like({name}, {}), heard);
    } catch (const Refusal&) {
      return is_external;  // which some versions refuse for a weight within the file
    }
    return heard.replaces_weights;
  });
}

}  // namespace

GivenOptions read_options(const Runtime& runtime, const OrtSessionOptions* options,
                          const model::ModelFile* model) {
  GivenOptions given;
  try {
    read_settings(runtime, options, given);
    std::set<std::string> sizes;
    for (const ValueInfo& input :
         model != nullptr ? model->info().inputs : std::vector<ValueInfo>()) {
      for (const Dimension& each : input.shape.value_or(std::vector<Dimension>()))
        sizes.insert(each.name);
    }
    const auto weights = model != nullptr ? model->weight_names() : std::vector<std::string>();
    read_effects(runtime, options, model_like(weights, sizes), given);
    if (!weights.empty() && !tells_of_replaced_weights(runtime))
      throw Refusal("this runtime does not log replaced weights as whereon expects");
  } catch (const Refusal& refusal) {
    given.replaces_weights = true;  // for all that is known
    given.influences.unseen.push_back(strf("whereon cannot read the options: {}", refusal.what()));
  }
  return given;
}

bool shares_threads(const Runtime& runtime, const OrtSessionOptions* options) {
  return value_after(logged_options(runtime, options), "use_per_session_threads:") == "0";
}

void disarm_selection_policy(const Runtime& runtime, OrtSessionOptions* options) {
  // Where the runtime lists no devices, as 1.22 on Linux does, no policy can choose any.
  if (runtime.api_version < 22 || runtime.devices().empty()) return;
  const EpSelectionDelegate select_the_cpu =
      [](auto devices, std::size_t count, auto /*model*/, auto /*runtime*/, auto selected,
         std::size_t /*room*/, std::size_t* selected_count, void* api) -> OrtStatus* {
    *selected_count = 0;
    for (const OrtEpDevice* device : std::span(devices, count)) {
      const std::string_view name = static_cast<const OrtApi*>(api)->EpDevice_EpName(device);
      if (name == "CPUExecutionProvider" && std::exchange(*selected_count, 1) == 0)
        *selected = device;
    }
    return nullptr;
  };
  runtime.check(runtime.api->SessionOptionsSetEpSelectionPolicyDelegate(
      options, select_the_cpu, const_cast<OrtApi*>(runtime.api)));
}

}  // namespace whereon::backends::ort
