#include "tools/doctor/doctor.hpp"

#include <utility>

#include "model/locate.hpp"
#include "providers/instructions.hpp"
#include "registry/backends.hpp"
#include "tools/doctor/trial.hpp"
#include "tools/model_under_test.hpp"

namespace whereon::tools::doctor {
namespace {

using Strings = std::vector<std::string>;

// For `full`, which leaves a little of its two minutes for ending a child that hangs.
constexpr double kFullSeconds = 110;
constexpr double kLongestFullStep = 25;

class Doctor {
 public:
  explicit Doctor(const Options& options)
      : options_(options),
        settings_(options.model ? layered_settings_for(*options.model, options.settings)
                                : layered_settings(options.settings)),
        supervisor_(options.supervision) {
    settings_.cache = "off";  // the doctor writes nothing, and neither may the drivers
    supervisor_.environment["CUDA_CACHE_DISABLE"] = "1";
    supervisor_.environment["MESA_SHADER_CACHE_DISABLE"] = "true";
    supervisor_.environment["__GL_SHADER_DISK_CACHE"] = "0";
  }

  Findings examine() && {
    findings_.host = Host::current();
    const bool needs_bf16 = settings_.precision == "bf16" && settings_.fallback != "lenient";
    if (settings_.precision == "bf16") settings_.precision.reset();  // it has a trial of its own
    findings_.plan = plan_to_examine(settings_, findings_.host);
    findings_.diagnostics = findings_.plan.diagnostics;
    if (options_.model) findings_.model = model::file_under(settings_, *options_.model).info().path;
    survey();
    const Strings names =
        providers_to_try(findings_.plan, findings_.runtime.value_or(RuntimeReport()).offers);

    // What the runtime does not offer is refused without being touched, so one child serves them
    // all.
    Strings absent = names;
    std::erase_if(absent, [&](const auto& name) { return is_offered(name); });
    const Reply refusals = ask(absent, std::nullopt);
    for (const auto& name : names) {
      supervisor_.doing = "trying " + name;
      supervisor_.done =
          static_cast<double>(findings_.accelerators.size()) / static_cast<double>(names.size());
      Finding finding = judge(name, is_offered(name) ? ask({name}, name) : refusals);
      const auto step = std::ranges::find(findings_.plan.chain, name, &Step::name);
      const bool in_chain = step != findings_.plan.chain.end();
      finding.matters = is_offered(name) || name == "cpu" ||
                        contains(findings_.host.detected, name) || (in_chain && !step->wants);
      findings_.request_works = findings_.request_works || (in_chain && finding.works);
      findings_.accelerators.push_back(std::move(finding));
    }
    for (const auto& backend : backends::all()) {
      if (backend.name != findings_.plan.backend) try_backend(std::string(backend.name));
    }
    try_bf16();
    if (needs_bf16)
      findings_.request_works = findings_.bf16 && findings_.bf16->works && plans_bf16();
    if (options_.full) check_all();
    return std::move(findings_);
  }

 private:
  // Shortens the time limit of what comes next to a share of what is left.
  bool pace() {
    if (!options_.full) return true;
    const double left = kFullSeconds - started_.seconds();
    supervisor_.supervision.time_limit =
        std::min({options_.supervision.time_limit, kLongestFullStep, std::max(0.5, left / 2)});
    return left > 2;
  }

  void check_all() {
    for (const Finding& finding : findings_.accelerators) {
      if (!finding.works && finding.reason != "wrong_numbers") continue;
      const auto may_start = [&](const std::string& check) {
        supervisor_.doing = strf("checking {} on {}", check, finding.name);
        return pace();
      };
      check_fully(supervisor_, settings_to_try({finding.name}, findings_.plan, settings_),
                  finding.name, may_start, findings_);
    }
    Settings named = options_.settings;
    auto paths = named.paths();
    append(paths, settings_.paths());
    anonymise(findings_, paths);
  }

  bool is_offered(const std::string& name) const {
    return findings_.runtime && contains(findings_.runtime->offers, name);
  }

  void try_backend(const std::string& backend) {
    const Settings settings = on_the_cpu(backend, settings_);
    pace();
    Reply reply;
    try {
      reply = try_in_child(supervisor_, settings, "cpu", options_.model);
    } catch (const Error& error) {  // a model that this backend cannot take
      reply = try_in_child(supervisor_, settings, std::nullopt, std::nullopt);
      reply.failure = {.reason = "load_failed", .causes = error.causes(), .hints = error.hints()};
    }
    OtherBackend other{judge("cpu", reply), reply.report ? reply.report->runtime : std::nullopt};
    other.finding.name = backend;
    findings_.other_backends.push_back(std::move(other));
  }

  bool plans_bf16() const {
    try {
      return plan(overlay(settings_, {.precision = "bf16"}), findings_.host)
          .tuning.precision.has_value();
    } catch (const Error&) {
      return false;
    }
  }

  void try_bf16() {
    const Host& host = findings_.host;
    findings_.bf16_instructions = providers::bf16_instructions(host.cpus);
    findings_.int8_instructions = providers::int8_instructions(host.cpus);
    const auto backend = std::ranges::find_if(
        backends::all(), [&](const auto& each) { return each.has_bf16_on(host.os, host.arch); });
    if (findings_.bf16_instructions.empty() || backend == backends::all().end()) return;
    Settings settings = on_the_cpu(std::string(backend->name), settings_);
    settings.precision = "bf16";
    supervisor_.doing = "trying bf16";
    pace();
    findings_.bf16 = judge("cpu", try_in_child(supervisor_, settings, "cpu", options_.model));
    findings_.bf16->name = backend->name;
  }

  // Registers `names`, and runs the model if `provider` is among those that do.
  Reply ask(const Strings& names, const std::optional<std::string>& provider) {
    pace();
    Reply reply = try_in_child(supervisor_, settings_to_try(names, findings_.plan, settings_),
                               provider, options_.model);
    if (reply.report) note_warnings(*reply.report);
    return reply;
  }

  void survey() {
    Reply reply = ask({}, std::nullopt);
    if (reply.failure && !settings_.plugins.empty()) {
      const auto plugins = std::exchange(settings_.plugins, {});
      for (const auto& plugin : plugins) {  // keep those that the process survives
        settings_.plugins.push_back(plugin);
        const auto lost = ask({}, std::nullopt).failure;
        if (!lost) continue;
        settings_.plugins.pop_back();
        findings_.diagnostics.push_back(
            {Level::warning, "plugin_unusable",
             strf("the plugin {}: {}", utf8(plugin), join(lost->causes, "; "))});
      }
      reply = ask({}, std::nullopt);
    }
    if (!reply.report) return;
    findings_.runtime = reply.report->runtime;
    findings_.rejected_libraries = reply.report->rejected_libraries;
  }

  void note_warnings(const Report& report) {
    // These say what the findings themselves show.
    const Names shown{"provider_skipped", "runtime_passed_over", "unknown_provider"};
    auto& known = findings_.diagnostics;
    for (const Diagnostic& note : report.diagnostics) {
      if (note.level == Level::warning && !contains(shown, note.code) &&
          std::ranges::find(known, note.message, &Diagnostic::message) == known.end()) {
        known.push_back(note);
      }
    }
  }

  const Options& options_;
  Settings settings_;
  Supervisor supervisor_;
  Stopwatch started_;
  Findings findings_;
};

}  // namespace

Findings examine(const Options& options) { return Doctor(options).examine(); }

}  // namespace whereon::tools::doctor
