// The commands under `cache`, which also take what `tune` has found to another machine.
#include <whereon/whereon.hpp>

#include "cli/commands.hpp"
#include "cli/config_file.hpp"
#include "core/text.hpp"
#include "model/locate.hpp"
#include "tools/destinations.hpp"
#include "tools/model_under_test.hpp"
#include "tuned/store.hpp"

namespace whereon::cli {
namespace {

Report warm_under(const Arguments& arguments, const fs::path& model, WarmOptions options) {
  options.supervision = supervised(arguments, options.supervision);
  Report report = warm_cache(model, options);
  print_diagnostics(report.diagnostics, Level::warning);
  return report;
}

void warm(const Arguments& arguments) {
  WarmOptions options{arguments.settings};
  const auto& [files, random, seed, dims, shapes] = arguments.inputs;
  if (random || !files.empty() || !dims.empty() || !shapes.empty())
    options.workload = gather_workload(arguments.model, arguments.inputs);
  const Report report = warm_under(arguments, arguments.model, options);
  const CacheReport& cache = report.model.value().cache;
  if (cache.status != "hit") {
    print_log(Level::warning, cache.kind
                                  ? "nothing was stored; some providers need inputs to compile, so "
                                    "give inputs with -i or --random"
                                  : "these providers have nothing to store");
  }
  show(arguments, report, Host::current());
}

ConfigFile config_for_forms(const Arguments& arguments) {
  if (arguments.output) return ConfigFile(*arguments.output);
  throw Error(ErrorCode::config, "a tuned form is exported to files", {}, {"add -o whereon.toml"});
}

Error no_form_of(const std::string& what) {
  return {ErrorCode::config,
          strf("there is no tuned form of {} for this machine", what),
          {},
          {"make one with whereon tune --accept"}};
}

// Empty if the model has none.
std::optional<tuned::Record> export_form(const fs::path& model, const Settings& given,
                                         const ConfigFile& config) {
  const Settings settings = layered_settings_for(model, given);
  const model::ModelFile original = model::file_under(settings, model);
  const cache::Key key = tuned::key_of_form(original, Host::current());
  auto form = tuned::find(key, settings);
  if (!form) return std::nullopt;
  tools::Destinations(model, overlay(settings, {.precision = "auto"}))
      .check_folder(tuned::folder_in(config.tuned_dir(), original.digest()));
  tuned::store(*form, key, {.tuned_dir = config.tuned_dir()});
  return form;
}

// Only an accelerator needs to see the inputs, for the shapes that it compiles for.
Report warm_for_export(const Arguments& arguments, const recording::Recorded& recorded,
                       const ConfigFile& config) {
  WarmOptions options{overlay(arguments.settings, {.fallback = "lenient", .precision = "tuned"})};
  options.settings.config = arguments.output.value();
  options.settings.tuned_dir = config.tuned_dir();
  options.settings.cache_dir = config.cache_dir();
  Report report = warm_under(arguments, recorded.model(), options);
  if (report.accelerator_registered() == "cpu") return report;
  tools::add_cases(options.workload.emplace(), recorded.cases());
  return warm_under(arguments, recorded.model(), options);
}

struct Exported {
  const recording::Recorded* recorded;
  fs::path model;
  std::optional<tuned::Record> record;
  /// Of a session from the warm cache.
  std::optional<Report> report{};
};

void show_exported(const Arguments& arguments, const std::vector<Exported>& all,
                   const std::vector<fs::path>& written) {
  Json models = Json::array();
  Sheet sheet;
  for (const auto& [recorded, model, record, report] : all) {
    const auto first = record ? record->form : std::nullopt;
    const auto second = record && record->second ? record->second->form : std::nullopt;
    models.push_back({{"model", model},
                      {"form", first ? Json(first->form) : Json()},
                      {"second_choice", second ? Json(second->form) : Json()},
                      {"report", report}});
    sheet.add("model", utf8(model));
    if (first) sheet.add("form", first->form + (second ? ", or else " + second->form : ""));
    if (report) sheet.add("runs on", tools::where_text(*report));
  }
  for (const fs::path& each : written) sheet.add("wrote", utf8(each), Sheet::Tone::good);
  print(arguments.json ? dump({{"schema", 1}, {"models", models}, {"files", written}}) + "\n"
                       : sheet.text());
}

void export_recording(const Arguments& arguments, const std::vector<recording::Recorded>& models) {
  const ConfigFile config = config_for_forms(arguments);
  const bool warms = layered_settings(arguments.settings).cache != "off";
  std::vector<Exported> all;
  for (const recording::Recorded& each : models) {
    const fs::path model = each.model();
    all.push_back(
        {&each, model, export_form(model, overlay(arguments.settings, {.cache = "read"}), config)});
  }
  if (std::ranges::none_of(all, [](const Exported& each) { return each.record.has_value(); }))
    throw no_form_of("any model of " + utf8(arguments.model));
  config.write({.precision = "tuned"}, all.front().model, /*with_cache=*/warms);
  for (Exported& each : all) {
    if (warms) each.report = warm_for_export(arguments, *each.recorded, config);
    if (each.record) continue;
    print_log(Level::warning, strf("{} has no tuned form, so it opens only under fallback=lenient",
                                   utf8(each.model)));
  }
  config.open_folders_to_its_readers();
  std::vector written{arguments.output.value(), config.tuned_dir()};
  if (warms) written.push_back(config.cache_dir());
  show_exported(arguments, all, written);
}

void export_results(const Arguments& arguments) {
  const fs::path& model = arguments.model;
  if (const auto models = recording::models_in(model); !models.empty())
    return export_recording(arguments, models);
  if (arguments.settings.precision == "tuned") {
    const ConfigFile config = config_for_forms(arguments);
    if (!export_form(model, arguments.settings, config)) throw no_form_of(utf8(model));
    return print(config.write({.precision = "tuned"}, model));
  }
  const auto profile = stored_profile(model, arguments.settings);
  if (!profile) {
    throw Error(ErrorCode::config,
                strf("there is no profile of {} for this machine and runtime", utf8(model)), {},
                {strf("create a profile with whereon tune {}", utf8(model))});
  }
  if (arguments.output) ConfigFile(*arguments.output).write(profile->settings, model);
  print(config_text(profile->settings, arguments.json));
}

}  // namespace

int do_cache(const Arguments& arguments) {
  if (arguments.action == "warm") warm(arguments);
  if (arguments.action == "export") export_results(arguments);
  if (arguments.action == "list")
    show(arguments, (arguments.tuned ? list_tuned : list_cache)(arguments.settings), "holds");
  if (arguments.action == "clear") {
    const auto model = arguments.model.empty() ? std::nullopt : std::optional(arguments.model);
    show(arguments, (arguments.tuned ? clear_tuned : clear_cache)(model, arguments.settings),
         "removed");
  }
  return 0;
}

}  // namespace whereon::cli
