#include <cmath>

#include "cache/scratch.hpp"
#include "core/text.hpp"
#include "os/output.hpp"
#include "tools/doctor/test_models.hpp"
#include "tools/doctor/trial.hpp"

namespace whereon::tools::doctor {
namespace {

constexpr int kRounds = 2;
constexpr int kManyRounds = 25;

// A check that would prove nothing of this provider.
struct Inapplicable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Seen {
  bool passed;
  std::string detail;
};

class Checker {
 public:
  Checker(const Supervisor& supervisor, Settings settings, std::string provider)
      : supervisor_(supervisor), settings_(std::move(settings)), provider_(std::move(provider)) {
    settings_.precision.reset();
    settings_.fp16_model.reset();
    settings_.cache_dir = scratch_.path() / "cache";
  }

  Seen numbers(const TestModel& model) const {
    ChildSession child = open(model, "off");
    return judged(child, worst_of(child, model.expected, kRounds));
  }

  Seen placement() const {
    const Report report = open(convolution_model(), "off", /*needs_nodes=*/false).report();
    if (!report.model.value().placement) throw Inapplicable("the runtime does not say");
    const auto nodes = nodes_in(report);
    return {!nodes.empty(), nodes.empty() ? "it takes no node of a convolutional model" : nodes};
  }

  // Each result must be the very same as the first one for that input.
  Seen repeated_runs() const {
    const TestModel model = convolution_model();
    ChildSession child = open(model, "off");
    std::vector<Tensors> first;
    for (std::size_t index = 0; index < model.inputs.size(); ++index)
      first.push_back(child.outputs_of(index));
    const double drift = worst_of(child, first, kManyRounds);
    if (drift > kMostDrift)
      return {false, strf("later runs differ from the first by {:.2g}", drift)};
    return judged(child, worst_of(child, model.expected, 1));
  }

  Seen cache() const {
    const TestModel model = convolution_model();
    ChildSession writer = open(model, "write");
    worst_of(writer, model.expected, 1);
    const bool has_cache = writer.report().model.value().cache.kind.has_value();
    writer.close();
    if (!has_cache) throw Inapplicable("it has nothing to store");
    ChildSession reader = open(model, "read");
    const double worst = worst_of(reader, model.expected, kRounds);
    if (reader.report().model.value().cache.status != "hit")
      return {false, "a second process did not get what the first had stored"};
    return judged(reader, worst);
  }

  Seen device_tensors() const {
    const TestModel model = dynamic_model();
    ChildSession child = open(model, "off");
    const auto twice = child.outputs_fed_back(0);
    if (!twice) throw Inapplicable("its outputs are in the CPU's memory");
    return judged(child, difference((*twice)["y"], model.expected[1]["y"]));
  }

 private:
  // A GPU may add in another order each time.
  static constexpr double kMostDrift = 1e-5;

  ChildSession open(const TestModel& model, const char* cache, bool needs_nodes = true) const {
    const fs::path file = scratch_.path() / (model.name + ".onnx");
    if (!is_file(file)) os::write_file(file, model.bytes);
    ChildSession child(supervisor_);
    child.open(file, overlay(settings_, {.cache = cache}));
    if (needs_nodes) expect_on_provider(child.report());
    for (const Tensors& inputs : model.inputs) child.give(inputs);
    return child;
  }

  void expect_on_provider(const Report& report) const {
    const auto own = std::ranges::find(report.providers, provider_, &ProviderReport::name);
    if (own == report.providers.end() || !own->failure) return;
    if (own->failure->reason == Reason::no_nodes)
      throw Inapplicable("it leaves this model to the CPU");
    throw Error(ErrorCode::unavailable, std::string(to_string(own->failure->reason)),
                own->failure->causes);
  }

  // As in "2 of 3 nodes"; empty if it has none, or the runtime does not say.
  std::string nodes_in(const Report& report) const {
    const auto nodes = nodes_of(report, provider_);
    return nodes ? strf("{} of {}", nodes->first, count_of(nodes->second, "node")) : "";
  }

  Seen judged(ChildSession& child, double worst) const {
    const Report report = child.report();
    expect_on_provider(report);  // a run may have moved it
    const std::string nodes = nodes_in(report);
    return {
        worst <= allowed_difference(report),
        (std::isfinite(worst) ? strf("error {:.1g}", worst) : "wrong in NaN, infinity or shape") +
            (nodes.empty() ? "" : "; " + nodes)};
  }

  const Supervisor& supervisor_;
  Settings settings_;
  std::string provider_;
  cache::Scratch scratch_ = cache::Scratch::temporary();
};

}  // namespace

void check_fully(const Supervisor& supervisor, Settings settings, const std::string& provider,
                 const std::function<bool(const std::string& check)>& may_start,
                 Findings& findings) {
  const Checker checker(supervisor, std::move(settings), provider);
  const auto check = [&](const std::string& name, const std::function<Seen()>& look) {
    try {
      if (!may_start(name)) throw Inapplicable("the time ran out");
      const auto [passed, detail] = look();
      findings.checks.push_back({provider, name, passed, detail});
    } catch (const Inapplicable& why) {
      findings.not_checked.push_back({provider, name, false, why.what()});
    } catch (const Error& error) {
      findings.checks.push_back(
          {provider, name, false, strf("{}: {}", error.message(), join(error.causes(), "; "))});
    }
  };
  for (const TestModel& model : all_test_models())
    check(model.name, [&] { return checker.numbers(model); });
  check("placement", [&] { return checker.placement(); });
  check("repeated_runs", [&] { return checker.repeated_runs(); });
  check("cache", [&] { return checker.cache(); });
  check("device_tensors", [&] { return checker.device_tensors(); });
}

}  // namespace whereon::tools::doctor
