#include "session/walk.hpp"

#include <variant>

namespace whereon::session {
namespace {

using backends::Refusal;

const ProviderNodes* share_of(const Placement& placement, std::string_view provider) {
  const auto found = std::ranges::find(placement, provider, &ProviderNodes::provider);
  return found != placement.end() ? &*found : nullptr;
}

// False where the runtime cannot say.
bool took_no_nodes(const Group& group, const std::optional<Placement>& placement) {
  return placement && !group.empty() && std::ranges::none_of(group, [&](const Step& step) {
           return share_of(*placement, step.name) != nullptr;
         });
}

struct Setback {
  Failure failure;
  /// Where the runtime says whose it is.
  std::optional<std::string> culprit{};
  /// The group works, but leaves nodes to a CPU that is not allowed.
  bool needs_cpu = false;
};

class Walker {
 public:
  Walker(const Context& context, const Weights& weights, Progress& progress, const Trial& trial)
      : context_(context), weights_(weights), progress_(progress), trial_(trial) {}

  std::unique_ptr<Loaded> walk() {
    while (const auto group = progress_.next()) {
      if (group->empty()) return on_cpu();
      auto outcome = attempt(*group);
      if (auto* loaded = std::get_if<std::unique_ptr<Loaded>>(&outcome)) return std::move(*loaded);
      blame(*group, std::get<Setback>(outcome));
    }
    // A model that the CPU cannot load either is no accelerator's fault.
    if (progress_.any_failed_with(Reason::load_failed)) {
      if (const auto refusal = cpu_refusal(context_.plan.tuning)) throw unloadable(*refusal);
    }
    throw progress_.nothing_left();
  }

  void blame(const Group& group, const Setback& setback) {
    if (setback.needs_cpu) {
      throw Error(ErrorCode::unavailable,
                  strf("the model needs the CPU, which the providers {} leave out",
                       context_.plan.requested),
                  setback.failure.causes, setback.failure.hints);
    }
    if (setback.culprit) return progress_.fail(*setback.culprit, setback.failure);
    if (group.size() == 1 || setback.failure.reason == Reason::no_nodes) {
      for (const Step& step : group) progress_.fail(step.name, setback.failure);
      return;
    }
    // The runtime does not say which of several failed, so each is tried alone.
    for (const Step& step : group) {
      const auto outcome = attempt({step});
      const auto* alone = std::get_if<Setback>(&outcome);
      if (alone != nullptr && !alone->needs_cpu && alone->failure.reason != Reason::no_nodes) {
        return progress_.fail(step.name, alone->failure);
      }
    }
    Failure together = setback.failure;
    together.causes.insert(together.causes.begin(),
                           strf("it fails in the company of {}", group.front().name));
    progress_.fail(group.back().name, together);
  }

 private:
  using Outcome = std::variant<Setback, std::unique_ptr<Loaded>>;

  std::unique_ptr<Loaded> load(const Group& group, const model::ModelFile& file) const {
    return std::make_unique<Loaded>(context_, group, progress_.devices_of(group), file,
                                    weights_.named().info());
  }

  Outcome attempt(const Group& group) const {
    Outcome outcome;
    for (const auto* file : weights_.candidates(group)) {
      outcome = attempt(group, *file);
      if (!std::holds_alternative<Setback>(outcome)) break;
    }
    return outcome;
  }

  Outcome attempt(const Group& group, const model::ModelFile& file) const {
    std::unique_ptr<Loaded> loaded;
    try {
      loaded = load(group, file);
    } catch (const Refusal& refusal) {
      return explain_refusal(group, file, refusal);
    }
    if (auto setback = judge(group, loaded->engine().placement())) return std::move(*setback);
    try {
      if (trial_) trial_(*loaded);
    } catch (const Refusal& refusal) {
      return Setback{{Reason::run_failed, {refusal.what()}}};
    }
    return loaded;
  }

  // With its CPU fallback off the runtime refuses without naming a node; a load with it on does.
  Setback explain_refusal(const Group& group, const model::ModelFile& file,
                          const Refusal& refusal) const {
    if (refusal.unregistered) {
      return {{Reason::registration_failed, {refusal.what()}}, refusal.unregistered};
    }
    Setback failed{{Reason::load_failed, {refusal.what()}}};
    if (context_.plan.cpu_allowed) return failed;
    try {
      const auto engine = context_.backend().load({file, group, context_.plan.tuning, true});
      return judge(group, engine->placement()).value_or(needs_cpu(group, refusal.what()));
    } catch (const Refusal&) {
      return failed;
    }
  }

  std::optional<Setback> judge(const Group& group,
                               const std::optional<Placement>& placement) const {
    const ProviderNodes* on_cpu = placement ? share_of(*placement, "cpu") : nullptr;
    if (took_no_nodes(group, placement)) {
      std::string cause = "it took none of the model's nodes";
      if (on_cpu != nullptr && on_cpu->ops) cause += ": " + on_cpu->describe_ops();
      return Setback{{Reason::no_nodes, {cause}}};
    }
    if (context_.plan.cpu_allowed || on_cpu == nullptr) return std::nullopt;
    return needs_cpu(group, strf("{} would run on the CPU{}{}", count_of(on_cpu->nodes, "node"),
                                 on_cpu->ops ? ": " : "", on_cpu->describe_ops()));
  }

  static Setback needs_cpu(const Group& group, std::string cause) {
    return {.failure = {Reason::load_failed,
                        {std::move(cause)},
                        {strf("to let those nodes run on the CPU, use --device {}",
                              group.front().name)}},
            .needs_cpu = true};
  }

  std::unique_ptr<Loaded> on_cpu() const {
    std::unique_ptr<Loaded> loaded;
    try {
      loaded = load({}, *weights_.candidates({}).front());
    } catch (const Refusal& refusal) {
      throw unloadable(refusal.what());
    }
    if (trial_) trial_(*loaded);
    return loaded;
  }

  std::optional<std::string> cpu_refusal(const Tuning& tuning) const {
    try {
      context_.backend().load({*weights_.candidates({}).front(), {}, tuning, true});
      return std::nullopt;
    } catch (const Refusal& refusal) {
      return refusal.what();
    }
  }

  Error unloadable(const std::string& words) const {
    const model::ModelFile& file = *weights_.candidates({}).front();
    const RuntimeReport runtime = context_.backend().runtime();
    std::vector<std::string> hints;
    if (context_.plan.backend != "ort") {
      hints.emplace_back("ONNX Runtime takes more models: use --backend ort");
    } else if (mentions(words, "IR version") || mentions(lower(words), "opset")) {
      const auto& opsets = file.info().opsets;
      hints.push_back(
          strf("the model has IR version {} and opset {}: upgrade the runtime, or export "
               "the model for an older opset",
               file.info().ir_version,
               opsets.contains("ai.onnx") ? opsets.at("ai.onnx") : opsets.begin()->second));
    } else if (file.info().external_data.empty() && file.info().size_bytes > INT32_MAX) {
      hints.emplace_back(
          "one file can hold 2 GB: save the model with its weights as external data");
    } else if (const auto level = level_that_loads()) {
      hints.push_back(strf("it loads with --opt-level {}", *level));
    }
    return {ErrorCode::model,
            strf("the runtime ({} {}) cannot load {}", context_.plan.backend,
                 runtime.version_string, file.label()),
            {words},
            hints};
  }

  // The highest level below the one that failed, provided that any works.
  std::optional<std::string> level_that_loads() const {
    std::optional<std::string> best;
    Tuning tuning = context_.plan.tuning;
    for (const char* level : {"none", "basic", "extended"}) {
      tuning.opt_level = level;
      if (context_.plan.tuning.opt_level == level || cpu_refusal(tuning)) break;
      best = level;
    }
    return best;
  }

  const Context& context_;
  const Weights& weights_;
  Progress& progress_;
  const Trial& trial_;
};

}  // namespace

std::unique_ptr<Loaded> walk(const Context& context, const Weights& weights, Progress& progress,
                             const Trial& trial) {
  return Walker(context, weights, progress, trial).walk();
}

std::unique_ptr<Loaded> walk_on(const Context& context, const Weights& weights, Progress& progress,
                                const Group& failed, const Refusal& refusal, const Trial& trial) {
  Walker walker(context, weights, progress, trial);
  walker.blame(failed, {{Reason::run_failed, {refusal.what()}}});
  return walker.walk();
}

}  // namespace whereon::session
