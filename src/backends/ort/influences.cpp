#include "backends/ort/influences.hpp"

#include "core/json.hpp"
#include "os/system.hpp"
#include "report/fingerprint.hpp"

namespace whereon::backends::ort {
namespace {

constexpr const char* kFromModel = "ORT_LOAD_CONFIG_FROM_MODEL";

// The runtime has accepted them by now, so they are well formed.
Json options_in(const ModelInfo& model) {
  const auto config = model.metadata.find("ort_config");
  if (config == model.metadata.end()) return Json::object();
  return parse_json(config->second, ErrorCode::model).value("session_options", Json::object());
}

}  // namespace

Entries variables_that_change_numbers() {
  const Names topics{"ATTENTION", "MLAS", "GEMM", "MOE", "TOPK", "FP16", "BF16", "INT8", "FP8"};
  Entries variables = os::env_starting_with("ORT_");
  std::erase_if(variables, [&](const auto& variable) {
    return variable.second.empty() || std::ranges::none_of(topics, [&](auto topic) {
             return mentions(variable.first, topic);
           });
  });
  return variables;
}

void add_custom_ops(Influences& influences, const ModelInfo& model,
                    const std::vector<fs::path>& libraries) {
  if (libraries.empty() || model::foreign_domains(model).empty()) return;
  std::string& digests = influences.known[kCustomOps];
  for (const fs::path& library : libraries) {
    try {
      Hasher hasher;
      model::hash_file(library, hasher);
      digests += (digests.empty() ? "" : " ") + hasher.hex();
    } catch (const std::system_error&) {
      influences.unseen.push_back(strf("the custom operators in {} cannot be read", utf8(library)));
    }
  }
}

bool takes_options_from_model() { return os::env(kFromModel) == "1"; }

void note_options_from_model(const LoadRequest& request, LoadedModel& loaded) {
  if (!request.cpu_allowed) {
    throw Error(ErrorCode::config,
                strf("whereon cannot keep the nodes off the CPU while {} is set", kFromModel), {},
                {"unset that variable, or add cpu to the providers"});
  }
  const Json stored = options_in(request.model.info());
  const auto count = [&](const char* key) {
    const int threads = stored.value(key, 0);
    return threads > 0 ? std::optional(threads) : std::nullopt;
  };
  constexpr std::array kLevels{"none", "basic", "extended", "layout"};
  const auto level = stored.value("graph_optimization_level", kLevels.size());
  loaded.applied = {.policy = "ort_defaults",
                    .opt_level = level < kLevels.size()
                                     ? std::optional<std::string>(kLevels.at(level))
                                     : std::nullopt,
                    .intra_threads = count("intra_op_num_threads"),
                    .threads_decided_by = "model",
                    .shrink_arena = loaded.applied.shrink_arena};
  loaded.applied.inter_threads = count("inter_op_num_threads");
  loaded.survives_fork = loaded.survives_fork && stored.value("execution_mode", 0) == 0;

  const Tuning& asked = request.tuning;
  const bool loses_settings = asked.policy != "auto" || asked.has_fixed_threads() ||
                              asked.opt_level || !asked.session_options.empty();
  loaded.diagnostics.push_back(
      {loses_settings ? Level::warning : Level::info, "setting_ignored",
       strf("{} is set, so the runtime takes its options from the model and ignores all others",
            kFromModel)});
}

}  // namespace whereon::backends::ort
