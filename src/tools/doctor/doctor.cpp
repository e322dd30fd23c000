#include "tools/doctor/doctor.hpp"

#include <utility>

#include "core/json.hpp"
#include "core/text.hpp"
#include "os/environments.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "tools/doctor/trial.hpp"

namespace whereon::tools::doctor {
namespace {

// Wide enough for TF32 and half precision; a broken provider is off by far more.
constexpr double kTolerance = 0.02;

using Strings = std::vector<std::string>;

template <class T>
std::optional<T> optional_at(const Json& json, const char* key) {
  return json.contains(key) && !json.at(key).is_null() ? std::optional(json.at(key).get<T>())
                                                       : std::nullopt;
}

Device read_device(const Json& json) {
  Device device{.name = optional_at<std::string>(json, "name"),
                .software = optional_at<bool>(json, "software"),
                .driver = optional_at<std::string>(json, "driver"),
                .tf32 = optional_at<bool>(json, "tf32"),
                .libraries = json.at("libraries").get<Strings>()};
  for (const auto kind : {DeviceKind::cpu, DeviceKind::gpu, DeviceKind::npu}) {
    if (json.at("kind") == to_string(kind)) device.kind = kind;
  }
  return device;
}

// A child's answer, or the finding that its silence is.
struct Reply {
  Json answer;
  std::optional<Finding> silence;
};

class Doctor {
 public:
  explicit Doctor(const Options& options)
      : options_(options), settings_(layered_settings(options.settings)) {}

  Findings examine() && {
    plan_request();
    if (options_.model) findings_.model = inspect(*options_.model).path;
    survey();
    Strings names = findings_.runtime ? findings_.runtime->offers : Strings();
    for (const auto& name : accelerator_names()) {
      if (!contains(names, name)) names.push_back(name);
    }
    for (const Step& step : chain_) {
      if (!contains(names, step.name)) names.push_back(step.name);
    }
    std::erase(names, "metal");  // no backend of this build runs on it
    std::ranges::stable_partition(names, [](const auto& name) { return name != "cpu"; });

    // What the runtime does not offer is refused without being touched, so one child serves them
    // all.
    Strings absent = names;
    std::erase_if(absent, [&](const auto& name) { return is_offered(name); });
    const Reply refusals = ask(absent, std::nullopt);
    for (const auto& name : names) {
      Finding finding = judge(name, is_offered(name) ? ask({name}, name) : refusals);
      const auto step = std::ranges::find(chain_, name, &Step::name);
      const bool in_chain = step != chain_.end();
      finding.matters = is_offered(name) || name == "cpu" ||
                        contains(findings_.host.detected, name) || (in_chain && !step->wants);
      findings_.request_works = findings_.request_works || (in_chain && finding.works);
      findings_.accelerators.push_back(std::move(finding));
    }
    return std::move(findings_);
  }

 private:
  bool is_offered(const std::string& name) const {
    return findings_.runtime && contains(findings_.runtime->offers, name);
  }

  void plan_request() {
    findings_.host = Host::current();
    Plan planned;
    try {
      planned = plan(options_.settings, findings_.host);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      Settings lenient = options_.settings;  // to learn the chain, which the doctor will explain
      lenient.fallback = "lenient";
      planned = plan(lenient, findings_.host);
      planned.chain.pop_back();
    }
    findings_.requested = planned.requested;
    findings_.tuning = planned.tuning;
    findings_.diagnostics = planned.diagnostics;
    chain_ = planned.chain;
  }

  // The child gets the settings whole, so the variables and the file must not count again.
  static Entries child_environment() {
    Entries environment = os::env_starting_with("");
    std::erase_if(environment,
                  [](const auto& entry) { return entry.first.starts_with("WHEREON_"); });
    std::string& folders = environment[os::kPackageFoldersVariable] = "";
    for (const auto& folder : os::python_package_folders())
      folders += utf8(folder) + os::path_separator();
    environment["CUDA_CACHE_DISABLE"] = "1";
    environment["MESA_SHADER_CACHE_DISABLE"] = "true";
    environment["__GL_SHADER_DISK_CACHE"] = "0";
    return environment;
  }

  ProviderChoice choice_for(const std::string& name) const {
    const auto step = std::ranges::find(chain_, name, &Step::name);
    ProviderChoice choice(
        name, settings_.options.contains(name) ? settings_.options.at(name) : whereon::Options());
    if (step != chain_.end()) {
      if (step->index) choice.name = strf("{}:{}", name, *step->index);
      for (const auto& [key, value] : step->options) choice.options[key] = value;
    }
    std::erase_if(choice.options,
                  [](const auto& option) { return mentions(lower(option.first), "cache"); });
    return choice;
  }

  // Registers `names`, and runs the model if `provider` is among those that do.
  Reply ask(const Strings& names, const std::optional<std::string>& provider) const {
    Settings settings = settings_;
    settings.device.reset();
    settings.options.clear();
    settings.expect_fingerprint.reset();
    settings.fallback = "lenient";  // so that a failure is a report with its reason
    settings.providers = {"cpu"};
    for (const auto& name : names) {
      const bool fits_backend = settings.backend.value_or("ort") == "ort";
      if (name != "cpu" && fits_backend)
        settings.providers.insert(settings.providers.end() - 1, choice_for(name));
    }
    Json trial = {{"settings", Json::parse(settings.to_json())}};
    if (provider) trial["provider"] = *provider;
    if (options_.model) trial["model"] = utf8(*options_.model);
    const auto child = os::run_child(options_.command, {std::string(kTrialCommand), dump(trial)},
                                     child_environment(), options_.time_limit);

    const auto mark = child.output.rfind(kAnswerMark);
    if (!child.timed_out && !child.crash && mark != std::string::npos) {
      const std::string_view rest =
          std::string_view(child.output).substr(mark + kAnswerMark.size());
      Json answer = Json::parse(rest.substr(0, rest.find('\n')), nullptr, false);
      if (answer.is_object()) return {std::move(answer), std::nullopt};
    }
    return {{}, silence_of(child)};
  }

  Finding silence_of(const os::ChildResult& child) const {
    Finding finding{.reason = child.timed_out ? "timed_out" : "crashed"};
    if (child.timed_out) {
      finding.causes.push_back(strf("it did not finish within {} s", options_.time_limit));
      finding.hints.emplace_back("if it is only slow to compile, raise --time-limit");
    } else {
      finding.causes.push_back(
          child.crash ? strf("it crashed the process ({})", *child.crash)
                      : strf("it ended the process with status {}", child.exit_status));
      finding.hints.emplace_back(
          "upgrade its driver and library, and until then leave it out of --providers");
    }
    if (const auto last = split(trim(child.errors), '\n').back(); !last.empty()) {
      finding.causes.push_back("its last words: " + quote(last));
    }
    return finding;
  }

  void survey() {
    Reply reply = ask({}, std::nullopt);
    if (reply.silence && !settings_.plugins.empty()) {
      const auto plugins = std::exchange(settings_.plugins, {});
      for (const auto& plugin : plugins) {  // keep those that the process survives
        settings_.plugins.push_back(plugin);
        const auto silence = ask({}, std::nullopt).silence;
        if (!silence) continue;
        settings_.plugins.pop_back();
        findings_.diagnostics.push_back(
            {Level::warning, "plugin_unusable",
             strf("the plugin {}: {}", utf8(plugin), join(silence->causes, "; "))});
      }
      reply = ask({}, std::nullopt);
    }
    if (!reply.answer.contains("report")) return;
    const Json& report = reply.answer.at("report");
    if (const Json& ort = report.at("ort"); !ort.is_null()) {
      findings_.runtime = {.provisioning = ort.at("provisioning"),
                           .dylib_path = optional_at<std::string>(ort, "dylib_path"),
                           .library = to_path(ort.at("library").get<std::string>()),
                           .build_info = ort.at("build_info"),
                           .version = optional_at<std::string>(ort, "version"),
                           .version_string = ort.at("version_string"),
                           .api_version = ort.at("api_version"),
                           .offers = ort.at("offers").get<Strings>()};
    }
    for (const Json& rejected : report.at("rejected_libraries")) {
      findings_.rejected_libraries.push_back({to_path(rejected.at("library").get<std::string>()),
                                              rejected.at("source"), rejected.at("reason")});
    }
    note_warnings(report);
  }

  void note_warnings(const Json& report) {
    // These say what the findings themselves show.
    const Names shown{"provider_skipped", "runtime_passed_over", "unknown_provider"};
    for (const Json& entry : report.at("diagnostics")) {
      Diagnostic warning{Level::warning, entry.at("code"), entry.at("message")};
      auto& known = findings_.diagnostics;
      if (entry.at("level") == "warning" && !contains(shown, warning.code) &&
          std::ranges::find(known, warning.message, &Diagnostic::message) == known.end()) {
        known.push_back(std::move(warning));
      }
    }
  }

  Finding judge(const std::string& name, const Reply& reply) {
    Finding finding = reply.silence.value_or(Finding());
    finding.name = name;
    if (reply.silence) return finding;
    if (reply.answer.contains("error")) {
      const Json& error = reply.answer.at("error");
      const Error thrown(error.at("code") == "model"   ? ErrorCode::model
                         : error.at("code") == "input" ? ErrorCode::input
                                                       : ErrorCode::config,
                         error.at("message"), error.at("causes").get<Strings>(),
                         error.at("hints").get<Strings>());
      const bool is_providers_fault =
          error.at("code") == "inference" || error.at("code") == "unavailable";
      if (options_.model && !is_providers_fault) throw Error(thrown);
      finding.reason = error.at("code") == "inference" ? "run_failed" : "load_failed";
      finding.causes = thrown.causes();
      finding.causes.insert(finding.causes.begin(), thrown.message());
      finding.hints = thrown.hints();
      return finding;
    }
    const Json& report = reply.answer.at("report");
    note_warnings(report);
    for (const Json& provider : report.at("providers")) {
      if (provider.at("name") != name) continue;
      if (provider.at("status") == "active") {
        finding.device = read_device(provider.at("device"));
        judge_run(finding, reply.answer);
      } else {
        finding.reason = provider.at("reason");
        finding.causes = provider.at("causes").get<Strings>();
        finding.hints = provider.at("hints").get<Strings>();
      }
      return finding;
    }
    finding.reason = "not_in_runtime";
    finding.causes.emplace_back("neither the runtime nor a plugin offers it");
    return finding;
  }

  static void judge_run(Finding& finding, const Json& answer) {
    if (const Json& placement = answer.at("report").at("placement");
        placement.contains(finding.name)) {
      finding.nodes = {placement.at(finding.name).at("nodes"), 0};
      for (const Json& share : placement)
        finding.nodes->second += share.at("nodes").get<std::size_t>();
    }
    finding.difference = optional_at<double>(answer, "difference");
    finding.works = finding.difference && *finding.difference <= kTolerance;
    if (finding.works) return;
    finding.reason = "wrong_numbers";
    finding.causes.push_back(
        finding.difference
            ? strf("its results are off by {:.2g} of the largest value; {} is allowed",
                   *finding.difference, kTolerance)
            : "its results have NaN, infinity or another shape where the reference has not");
    finding.hints.emplace_back(
        "do not use it for this; upgrade its driver, or try --precision fp32");
  }

  const Options& options_;
  Settings settings_;
  std::vector<Step> chain_;
  Findings findings_;
};

}  // namespace

Findings examine(const Options& options) { return Doctor(options).examine(); }

}  // namespace whereon::tools::doctor
