#include "cli/commands.hpp"

#include <whereon/whereon.hpp>

#include "cli/config_file.hpp"
#include "cli/supervised.hpp"
#include "core/text.hpp"
#include "core/within.hpp"
#include "os/output.hpp"
#include "recording/recording.hpp"
#include "tools/destinations.hpp"

namespace whereon::cli {
namespace {

Workload workload_of(const Arguments& arguments) {
  return gather_workload(to_path(arguments.model), arguments.inputs);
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
template <class Options>
Options options_to_compare(const Arguments& arguments) {
  Options options{.settings = arguments.settings, .workload = workload_of(arguments)};
  options.seconds = arguments.seconds.value_or(options.seconds);
  for (const auto& text : arguments.compare)
    options.compare.push_back(parse_candidate("--compare", text));
  return options;
}

}  // namespace

void check_destinations(const Arguments& arguments) {
  const std::array others{arguments.html, arguments.trace, arguments.save_host};
  if (!arguments.output &&
      std::ranges::none_of(others, [](const auto& each) { return each.has_value(); }))
    return;
  const std::string& command = arguments.command;
  tools::Destinations destinations(to_path(arguments.model), arguments.settings,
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
    if (output) destinations.check_file(to_path(*output));
  }
  if (!arguments.output) return;
  const fs::path output = to_path(*arguments.output);
  command == "tune" || command == "cache" ? destinations.check_config(output)
                                          : destinations.check_file(output);
}

int do_doctor(const Arguments& arguments) {
  tools::doctor::Options options{arguments.settings};
  if (!arguments.model.empty()) options.model = to_path(arguments.model);
  options.full = arguments.full;
  const auto findings =
      supervised(arguments, options.supervision, [&] { return tools::doctor::examine(options); });
  show(arguments, findings);
  if (!findings.request_works) return static_cast<int>(ErrorCode::unavailable);
  const bool all_pass = std::ranges::all_of(findings.checks, &tools::doctor::Check::passed);
  return all_pass ? 0 : static_cast<int>(ErrorCode::mismatch);
}

int do_bench(const Arguments& arguments) {
  auto options = options_to_compare<BenchOptions>(arguments);
  const Benchmark result = supervised(arguments, options.supervision,
                                      [&] { return bench(to_path(arguments.model), options); });
  print_diagnostics(result.rows.front().report.value().diagnostics, Level::warning);
  show(arguments, result);
  if (arguments.output) os::write_file(to_path(*arguments.output), result.to_html());
  return 0;
}

int do_profile(const Arguments& arguments) {
  auto options = options_to_compare<TimeProfileOptions>(arguments);
  const TimeProfile result = supervised(arguments, options.supervision, [&] {
    return profile_time(to_path(arguments.model), options);
  });
  for (const TimeBreakdown& row : result.rows) {
    print_diagnostics(row.timeline.report.diagnostics, Level::warning);
    print_diagnostics(row.diagnostics, Level::warning);
  }
  show(arguments, result);
  if (arguments.output) os::write_file(to_path(*arguments.output), result.to_html());
  if (arguments.trace) os::write_file(to_path(*arguments.trace), result.to_trace());
  return 0;
}

int do_verify(const Arguments& arguments) {
  VerifyOptions options{
      .settings = arguments.settings,
      .workload = workload_of(arguments),
      .expected =
          read_cases(arguments.expect, {inspect(to_path(arguments.model)).outputs, "output"})
              .inputs,
      .tolerance = arguments.tolerance};
  options.accept = arguments.accept;
  if (arguments.output) options.save = to_path(*arguments.output);
  if (arguments.reference) options.reference = parse_candidate("--reference", *arguments.reference);
  options.runs = arguments.runs.value_or(options.runs);
  const Verification result = supervised(arguments, options.supervision,
                                         [&] { return verify(to_path(arguments.model), options); });
  print_diagnostics(result.report.diagnostics, Level::warning);
  print_diagnostics(result.diagnostics, Level::warning);
  show(arguments, result);
  const auto failure = result.failure();
  if (failure) print_error(*failure);
  return failure ? static_cast<int>(failure->code()) : 0;
}

int do_tune(const Arguments& arguments) {
  const auto config =
      arguments.output ? std::optional(ConfigFile(to_path(*arguments.output))) : std::nullopt;
  const fs::path path = to_path(arguments.model);
  const std::size_t recorded = recording::models_in(path).size();
  if (recorded > 0 && !arguments.inputs.files.empty())
    throw Error(ErrorCode::config, "a recording has its own inputs", {}, {"leave out -i"});
  TuneOptions options{.settings = arguments.settings,
                      .workload = recorded > 0 ? Workload() : workload_of(arguments),
                      .tolerance = arguments.tolerance,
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
  TunedRecording result = supervised(arguments, options.supervision, [&] {
    return recorded > 0 ? tune_recording(path, options) : TunedRecording{{tune(path, options)}};
  });
  TuneResult& first = result.models.front();
  // Without bounds the file is the result itself, and not only the way to it.
  if (config && !options.is_lossy() && first.unfinished && !first.failure &&
      is_file(to_path(*arguments.output))) {
    first.failure.emplace(
        first.unfinished->code(),
        strf("the search did not finish, so {} stays as it is", *arguments.output),
        first.unfinished->causes(), first.unfinished->hints());
  }
  for (const TuneResult& each : result.models) print_diagnostics(each.diagnostics, Level::warning);
  recorded > 0 ? show(arguments, result) : show(arguments, first);
  if (arguments.html) os::write_file(to_path(*arguments.html), result.to_html());
  const auto stored =
      std::ranges::find_if(result.models, [](const TuneResult& each) { return !each.failure; });
  if (config && stored != result.models.end())
    config->write(stored->profile.settings, stored->model);
  const auto failure = result.failure();
  if (failure) print_error(*failure);
  return failure ? static_cast<int>(failure->code()) : 0;
}

int do_derive(const Arguments& arguments) {
  DeriveOptions options{arguments.precision, workload_of(arguments), arguments.accept,
                        arguments.settings};
  const Derivation result = supervised(arguments, options.supervision, [&] {
    return derive(to_path(arguments.model), to_path(arguments.output.value()), options);
  });
  print_diagnostics(result.diagnostics, Level::warning);
  show(arguments, result);
  return 0;
}

}  // namespace whereon::cli
