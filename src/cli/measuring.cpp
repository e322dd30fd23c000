#include "cli/commands.hpp"

#include <whereon/whereon.hpp>

#include "cli/config_file.hpp"
#include "core/text.hpp"
#include "core/within.hpp"
#include "model/locate.hpp"
#include "os/library.hpp"
#include "os/output.hpp"
#include "recording/recording.hpp"
#include "tools/destinations.hpp"

namespace whereon::cli {
namespace {

Workload workload_of(const Arguments& arguments) {
  return gather_workload(arguments.model, arguments.inputs);
}

bool starts_with_setting(std::string_view text) {
  std::string key = replace_all(lower(trim(text.substr(0, text.find('=')))), "-", "_");
  key.erase(0, key.find_first_not_of('_'));
  const auto keys = setting_keys();
  return mentions(text, "=") &&
         (key == "model" || contains(names_of(keys), key) || contains(names_of(keys), key + "s"));
}

// "KEY=VALUE KEY=VALUE", or a file. Values may hold spaces and commas, so only a key starts anew.
Candidate parse_candidate(std::string_view flag, const std::string& text) {
  Candidate candidate{std::string(trim(text))};
  std::string_view rest = candidate.name;
  if (!mentions(rest, "=") || is_file(to_path(text))) {
    if (!is_present(to_path(text))) {
      throw Error(ErrorCode::config,
                  strf("{} {} is neither settings nor a file", flag, quote(text)), {},
                  {strf("write settings as in {} \"device=cpu intra_threads=1\"", flag)});
    }
    (lower(text).ends_with(".onnx") ? candidate.model : candidate.settings.config) = to_path(text);
    return candidate;
  }
  while (!rest.empty()) {
    const auto equals = rest.find('=');
    auto end = rest.find_first_of(" ,;", equals);
    while (end != std::string_view::npos && !starts_with_setting(rest.substr(end + 1)))
      end = rest.find_first_of(" ,;", end + 1);
    const auto key = trim(rest.substr(0, equals));
    const auto value = trim(rest.substr(0, end).substr(equals + 1));
    within(strf("{} {}", flag, quote(text)), [&] {
      if (key == "model") {
        candidate.model = to_path(value);
      } else {
        candidate.settings.set(key.substr(std::min(key.size(), key.find_first_not_of('-'))), value);
      }
    });
    rest = end == std::string_view::npos ? "" : rest.substr(end + 1);
  }
  return candidate;
}

// For `bench` and `profile`.
BenchOptions options_to_compare(const Arguments& arguments) {
  BenchOptions options{.settings = arguments.settings, .workload = workload_of(arguments)};
  options.seconds = arguments.seconds.value_or(options.seconds);
  for (const auto& text : arguments.compare)
    options.compare.push_back(parse_candidate("--compare", text));
  options.supervision = supervised(arguments);
  return options;
}

// For a result that was shown all the same.
int status_after(const std::optional<Error>& failure) {
  return failure ? print_failure(*failure, /*json=*/false) : 0;
}

}  // namespace

Supervision supervised(const Arguments& arguments, Supervision supervision) {
  os::defer_interrupts();
  supervision.time_limit = arguments.time_limit.value_or(supervision.time_limit);
  supervision.command = os::module_holding(reinterpret_cast<const void*>(&do_bench));
  supervision.progress = [&command = arguments.command](std::string_view doing, double done) {
    if (os::was_interrupted()) throw Interrupted();
    show_progress(doing, done, /*is_logged=*/command == "tune" || command == "derive");
  };
  return supervision;
}

void check_destinations(const Arguments& arguments) {
  const std::array others{arguments.html, arguments.trace, arguments.save_host};
  if (!arguments.output &&
      std::ranges::none_of(others, [](const auto& each) { return each.has_value(); }))
    return;
  const std::string& command = arguments.command;
  tools::Destinations destinations(arguments.model, arguments.settings,
                                   /*reads_saved_outputs=*/command != "verify",
                                   /*reads_siblings=*/command != "derive");
  for (const auto* texts : {&arguments.inputs.files, &arguments.expect}) {
    for (const std::string& text : *texts) {
      for (const fs::path& path : paths_in(text)) destinations.spare(path);
    }
  }
  for (const auto& text : arguments.compare) destinations.spare(parse_candidate("--compare", text));
  if (arguments.reference) destinations.spare(parse_candidate("--reference", *arguments.reference));
  for (const auto& output : others) {
    if (output) destinations.check_file(*output);
  }
  if (!arguments.output) return;
  command == "tune" || command == "cache" ? destinations.check_config(*arguments.output)
                                          : destinations.check_file(*arguments.output);
}

int do_doctor(const Arguments& arguments) {
  const auto model = arguments.model.empty() ? std::nullopt : std::optional(arguments.model);
  const auto findings =
      tools::doctor::examine({arguments.settings, model, supervised(arguments), arguments.full});
  show(arguments, findings);
  if (!findings.request_works) return static_cast<int>(ErrorCode::unavailable);
  const bool all_pass = std::ranges::all_of(findings.checks, &tools::doctor::Check::passed);
  return all_pass ? 0 : static_cast<int>(ErrorCode::mismatch);
}

int do_bench(const Arguments& arguments) {
  const Benchmark result = bench(arguments.model, options_to_compare(arguments));
  print_diagnostics(result.rows.front().report.value().diagnostics, Level::warning);
  show(arguments, result);
  if (arguments.html) os::write_file(*arguments.html, result.to_html());
  return 0;
}

int do_profile(const Arguments& arguments) {
  const TimeProfile result = profile_time(arguments.model, options_to_compare(arguments));
  for (const TimeBreakdown& row : result.rows) {
    print_diagnostics(row.timeline.report.diagnostics, Level::warning);
    print_diagnostics(row.diagnostics, Level::warning);
  }
  show(arguments, result);
  if (arguments.html) os::write_file(*arguments.html, result.to_html());
  if (arguments.trace) os::write_file(*arguments.trace, result.to_trace());
  return 0;
}

int do_verify(const Arguments& arguments) {
  const ModelInfo model = model::header_of(arguments.model);
  VerifyOptions options{.settings = arguments.settings,
                        .workload = workload_of(arguments),
                        .expected = read_cases(arguments.expect, {model.outputs, "output"}).inputs,
                        .tolerance = arguments.tolerance,
                        .supervision = supervised(arguments),
                        .accept = arguments.accept,
                        .save = arguments.output};
  if (arguments.reference) options.reference = parse_candidate("--reference", *arguments.reference);
  options.runs = arguments.runs.value_or(options.runs);
  const Verification result = verify(arguments.model, options);
  print_diagnostics(result.report.diagnostics, Level::warning);
  print_diagnostics(result.diagnostics, Level::warning);
  show(arguments, result);
  return status_after(result.failure());
}

int do_tune(const Arguments& arguments) {
  const auto config =
      arguments.output ? std::optional(ConfigFile(*arguments.output)) : std::nullopt;
  const fs::path& path = arguments.model;
  const std::size_t recorded = recording::models_in(path).size();
  if (recorded > 0 && !arguments.inputs.files.empty())
    throw Error(ErrorCode::config, "a recording has its own inputs", {}, {"leave out -i"});
  TuneOptions options{.settings = arguments.settings,
                      .workload = recorded > 0 ? Workload() : workload_of(arguments),
                      .tolerance = arguments.tolerance,
                      .supervision = supervised(arguments),
                      .accept = arguments.accept,
                      .accept_command = arguments.accept_command};
  if (recorded > 1 && arguments.output && !options.is_lossy()) {
    throw Error(ErrorCode::config, "each of the recording's models gets settings of its own", {},
                {"export them one by one, with whereon cache export MODEL"});
  }
  options.aim = arguments.aim.value_or(options.aim);
  options.budget =
      arguments.seconds.value_or(options.is_lossy() ? kBudgetWithBounds : options.budget);
  if (config) options.export_dir = config->tuned_dir();
  TunedRecording result =
      recorded > 0 ? tune_recording(path, options) : TunedRecording{{tune(path, options)}};
  TuneResult& first = result.models.front();
  // Without bounds the file is the result itself, and not only the way to it.
  if (config && !options.is_lossy() && first.unfinished && !first.failure &&
      is_file(*arguments.output)) {
    first.failure.emplace(
        first.unfinished->code(),
        strf("the search did not finish, so {} stays as it is", utf8(*arguments.output)),
        first.unfinished->causes(), first.unfinished->hints());
  }
  for (const TuneResult& each : result.models) print_diagnostics(each.diagnostics, Level::warning);
  recorded > 0 ? show(arguments, result) : show(arguments, first);
  if (arguments.html) os::write_file(*arguments.html, result.to_html());
  const auto stored =
      std::ranges::find_if(result.models, [](const TuneResult& each) { return !each.failure; });
  if (config && stored != result.models.end())
    config->write(stored->profile.settings, stored->model);
  return status_after(result.failure());
}

int do_derive(const Arguments& arguments) {
  const DeriveOptions options{arguments.precision, workload_of(arguments), arguments.accept,
                              arguments.settings, supervised(arguments)};
  const Derivation result = derive(arguments.model, arguments.output.value(), options);
  print_diagnostics(result.diagnostics, Level::warning);
  show(arguments, result);
  return 0;
}

}  // namespace whereon::cli
