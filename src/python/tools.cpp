// doctor, bench, verify, tune and the cache. Their options come as a dict from whereon/_tools.py.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.hpp"
#include "tools/doctor/doctor.hpp"

namespace whereon::python {
namespace {

class Call {
 public:
  explicit Call(nb::dict given) : given_(std::move(given)) {}

  template <class T>
  T get(const char* key) const {
    T value{};
    if (nb::try_cast(given_[key], value)) return value;
    throw Error(ErrorCode::config,
                std::string(key) + " cannot be " + nb::repr(given_[key]).c_str());
  }

  std::optional<fs::path> model() const {
    if (given_["model"].is_none()) return std::nullopt;
    return path_of(nb::borrow<nb::bytes>(given_["model"]));
  }

  Settings settings() const { return Settings::from_json(get<std::string>("settings")); }
  Tolerance tolerance() const {
    return {get<std::optional<double>>("tolerance"), get<double>("atol")};
  }

  std::vector<Tensors> cases(const char* key, std::vector<ValueInfo> ModelInfo::* values) {
    std::vector<Tensors> all;
    const ModelInfo info = inspect(model().value());
    for (const nb::handle each : nb::borrow<nb::list>(given_[key]))
      all.push_back(to_tensors(each, info.*values, owners_));
    return all;
  }

  Workload workload() {
    return {cases("inputs", &ModelInfo::inputs), get<decltype(Workload::dims)>("dims"),
            get<decltype(Workload::shapes)>("shapes"), get<std::uint64_t>("seed")};
  }

  // Python runs its signal handlers only when it is asked to, and Ctrl-C is one.
  Supervision supervision() const {
    const nb::handle progress = given_["progress"];
    return {get<double>("time_limit"), [progress](std::string_view doing, double done) {
              const nb::gil_scoped_acquire locked;
              if (PyErr_CheckSignals() != 0) throw nb::python_error();
              if (!progress.is_none()) progress(std::string(doing), done);
            }};
  }

 private:
  nb::dict given_;
  std::vector<nb::object> owners_;
};

template <class Tool, class Options>
auto unlocked(const Tool& tool, const Call& call, const Options& options) {
  const fs::path model = call.model().value();
  const Unlocked released;
  return tool(model, options);
}

std::string call_doctor(Call& call) {
  const tools::doctor::Options options{call.settings(), call.model(), call.supervision()};
  const Unlocked released;
  return tools::doctor::examine(options).to_json();
}

std::pair<std::string, std::string> call_bench(Call& call) {
  BenchOptions options{
      call.settings(), {}, call.workload(), call.get<double>("seconds"), call.supervision()};
  for (const auto& [name, settings] :
       call.get<std::vector<std::pair<std::string, std::string>>>("compare"))
    options.compare.push_back({name, Settings::from_json(settings)});
  const Benchmark result = unlocked(bench, call, options);
  return {result.to_json(), result.to_html()};
}

std::string call_verify(Call& call) {
  return unlocked(verify, call,
                  VerifyOptions{call.settings(), call.workload(),
                                call.cases("expected", &ModelInfo::outputs), call.get<int>("runs"),
                                call.tolerance(), call.supervision()})
      .to_json();
}

std::string call_tune(Call& call) {
  return unlocked(tune, call,
                  TuneOptions{call.settings(), call.workload(), call.get<std::string>("aim"),
                              call.get<double>("budget"), call.tolerance(), call.supervision()})
      .to_json();
}

std::string call_warm(Call& call) {
  const auto workload = call.get<bool>("runs") ? std::optional(call.workload()) : std::nullopt;
  return unlocked(warm_cache, call, WarmOptions{call.settings(), workload, call.supervision()})
      .to_json();
}

std::string call_list(Call& call) { return list_cache(call.settings()).to_json(); }

std::string call_clear(Call& call) { return clear_cache(call.model(), call.settings()).to_json(); }

std::optional<std::string> call_profile(Call& call) {
  const auto profile = unlocked(stored_profile, call, call.settings());
  return profile ? std::optional(profile->settings.to_json()) : std::nullopt;
}

}  // namespace

void bind_tools(nb::module_& module) {
  const auto bind = [&](const char* name, auto* function) {
    module.def(name, [function](nb::dict given) {
      Call call(std::move(given));
      return function(call);
    });
  };
  bind("doctor", call_doctor);
  bind("bench", call_bench);
  bind("verify", call_verify);
  bind("tune", call_tune);
  bind("warm_cache", call_warm);
  bind("list_cache", call_list);
  bind("clear_cache", call_clear);
  bind("stored_profile", call_profile);
}

}  // namespace whereon::python
