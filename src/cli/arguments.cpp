#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include <whereon/report.hpp>

#include "cli/completion.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "tools/children/message.hpp"

namespace whereon::cli {
namespace {

constexpr const char* kMainFooter = R"(Examples:
  whereon run model.onnx --random
  whereon run model.onnx -i inputs.npz -o outputs.npz --device cuda
  whereon doctor
  whereon exec --device gpu -- node index.js
  whereon tune model.onnx -i inputs.npz

Exit status: 0 done, 1 a check failed, 2 bad usage or settings, 3 runtime or accelerator
unavailable, 4 bad model, 5 bad input, 6 the run failed, 7 the result was not written.)";

constexpr const char* kRunFooter = R"(Examples:
  whereon run model.onnx --random --dim batch=8
  whereon run model.onnx -i image=cat.npy -o scores.json
  whereon run model.onnx -i inputs.npz --providers tensorrt,cuda,cpu --option tensorrt.fp16=true

Settings can also come from environment variables (WHEREON_INTRA_THREADS) or the --config file.)";

constexpr const char* kExecFooter = R"(Examples:
  whereon exec --device cuda --fallback strict -- java -jar service.jar
  whereon exec --record calls -- python app.py
  whereon exec --precision tuned --batching trim --metrics m.prom -- node index.js

The settings override the program's own, in its child processes too. The exit status is the
program's, or 3 if it opened no session under --fallback strict.)";

constexpr const char* kBenchFooter = R"(Examples:
  whereon bench model.onnx -i inputs.npz
  whereon bench model.onnx --dim tokens=16,256 --compare device=cpu --html bench.html
  whereon bench model.onnx --workers 4 --compare policy=throughput --compare "policy=ort_defaults cache=off")";

constexpr const char* kVerifyFooter = R"(Examples:
  whereon verify model.onnx -i inputs.npz --device cuda --precision fp16
  whereon verify model.onnx -i inputs.npz --expect outputs.npz --tolerance 1e-5
  whereon verify small.onnx -i calls --reference model=model.onnx --accept cosine=0.998
  whereon verify model.onnx -i inputs.npz --save index.outputs
  whereon verify model.onnx -i inputs.npz --reference ort_library=old/libonnxruntime.so)";

constexpr const char* kProfileFooter = R"(Examples:
  whereon profile model.onnx -i inputs.npz --trace trace.json --html profile.html
  whereon profile model.onnx --dim tokens=128 --compare model=small.onnx

Open the trace in Perfetto.)";

constexpr const char* kTuneFooter = R"(Examples:
  whereon tune model.onnx -i inputs.npz
  whereon tune model.onnx --for throughput --workers 4 --budget 5m --export whereon.toml
  whereon tune calls --accept cosine=0.998
  whereon tune calls --accept-command "python evaluate.py"

Settings that you give stay fixed. Sessions with device=auto and policy=auto use the result.
With --accept, tune tries int8, bf16 and fp16, and only sessions with precision=tuned use the result.
MODEL may be a recording, which whereon exec --record makes.)";

constexpr const char* kDeriveFooter = R"(Examples:
  whereon derive model.onnx --precision int8 -i calls -o small.onnx --accept cosine=0.998
  whereon derive model.onnx --precision fp16 -i cases -o model_fp16.onnx

It needs Python, and pip install "whereon[derive]".)";

// The footers are laid out by hand.
class Formatter : public CLI::Formatter {
 public:
  Formatter() {
    column_width(38);
    right_column_width(62);
    enable_footer_formatting(false);
    enable_description_formatting(false);
    label("Needs", "needs");
  }
};

// A script's unset variable must not pass for a value that was left out: without its model,
// `cache clear` removes everything.
std::string filled(const std::string& value) { return value.empty() ? "the value is empty" : ""; }

template <class T>
CLI::Option* add_value(CLI::App& command, const char* flag, const char* type, T& field,
                       const std::string& help) {
  CLI::Option* option = command.add_option(flag, field, help)->type_name(type)->check(filled);
  // One value per flag, so that a flag never swallows the model's name.
  if constexpr (std::is_same_v<T, std::vector<std::string>>)
    option->expected(1)->allow_extra_args(false)->take_all();
  return option;
}

template <class Path>
CLI::Option* add_file(CLI::App& command, const char* flag, Path& file, const char* help) {
  const auto take = [&file](const std::string& name) { file = to_path(name); };
  return command.add_option_function<std::string>(flag, take, help)
      ->type_name("FILE")
      ->check(filled);
}

void add_settings(CLI::App& command, Settings& settings) {
  for (const SettingKey& key : setting_keys()) {
    const std::string flag = "--" + replace_all(key.name, "_", "-");
    if (command.get_option_no_throw(flag) != nullptr) continue;  // the command's own
    const bool adds =
        contains(Names{"options", "plugins", "session_options", "custom_ops"}, key.name);
    std::string help(key.help);
    if (!key.choices.empty()) help += ": " + join(key.choices);
    command
        .add_option_function<std::string>(
            adds ? strf("{},{}", flag.substr(0, flag.size() - 1), flag) : flag,
            [&settings, name = key.name](const std::string& text) { settings.set(name, text); },
            help)
        ->trigger_on_parse()
        ->type_name(std::string(key.value))
        ->group("Settings");
  }
}

// "90", "90s", "1.5m", "500ms" or "1h".
double parse_duration(std::string_view flag, std::string_view text) {
  const std::string given = lower(trim(text));
  const auto digits = given.find_last_of("0123456789.") + 1;
  const std::string_view unit = trim(std::string_view(given).substr(digits));
  const double factor = contains(Names{"", "s", "sec"}, unit) ? 1
                        : contains(Names{"m", "min"}, unit)   ? 60
                        : unit == "ms"                        ? 0.001
                        : unit == "h"                         ? 3600
                                                              : 0;
  const double seconds = parse_number(given.substr(0, digits)).value_or(0) * factor;
  if (seconds >= 0.001 && seconds <= 86400) return seconds;
  throw Error(ErrorCode::config, strf("{} {} must be between 1 ms and 24 h", flag, quote(text)), {},
              {"write it as 90s, 5m or 1h"});
}

class Grammar {
 public:
  Grammar(CLI::App& app, const std::vector<std::string>& words, Arguments& arguments)
      : words_(words), arguments_(arguments) {
    add_run(add(app, "run", "Run a model and say where it ran", kRunFooter));
    add_exec(add(app, "exec", "Run an unchanged program through whereon", kExecFooter));
    add_model(add(app, "inspect", "Show a model's inputs, outputs and weights, or a recording",
                  "Examples:\n  whereon inspect model.onnx --json\n  whereon inspect calls"))
        ->required();
    add_info(add(app, "info", "Load the runtime and show which providers it accepts",
                 "Examples:\n  whereon info --device gpu\n  whereon info --save-host server.json"));
    add_plan(add(app, "plan", "Show what would be tried, without trying it",
                 "Examples:\n  whereon plan model.onnx\n  whereon plan --host server.json --config "
                 "whereon.toml"));
    add_doctor(add(app, "doctor", "Test every accelerator and explain how to fix failures",
                   "Examples:\n  whereon doctor\n  whereon doctor model.onnx --device cuda"));
    add_bench(add(app, "bench", "Benchmark a model, or compare several settings", kBenchFooter));
    add_profile(add(app, "profile", "Show where a model spends its time", kProfileFooter));
    add_verify(add(app, "verify", "Compare a model's outputs with its fp32 outputs on the CPU",
                   kVerifyFooter));
    add_tune(add(app, "tune", "Find the best settings for a model, and store them", kTuneFooter));
    add_derive(add(app, "derive", "Write a model in int8 or fp16, calibrated on your inputs",
                   kDeriveFooter));
    add_cache(add(app, "cache", "Warm, list or clear the cache, or export a profile",
                  "Examples:\n  whereon cache warm model.onnx\n  whereon cache list"));
    add(app, "completion", "Print a shell completion script",
        "Examples:\n  eval \"$(whereon completion bash)\"\n  whereon completion fish | source")
        .add_option("SHELL", arguments_.shell, "bash, zsh or fish")
        ->type_name("")
        ->required();
    app.add_subcommand(std::string(tools::kChildCommand))->group("");
  }

 private:
  CLI::App& add(CLI::App& parent, const char* name, const char* description,
                const char* footer = "") {
    auto* command = parent.add_subcommand(name, description)->footer(footer)->group("Commands");
    command->add_flag("--json", arguments_.json, "print results and errors as JSON");
    command->add_flag("-v,--verbose", arguments_.verbose, "also print the runtime's own log");
    return *command;
  }

  CLI::Option* add_model(CLI::App& command) {
    return add_file(command, "MODEL", arguments_.model,
                    "an ONNX file, or a folder in the Hugging Face layout")
        ->type_name("");
  }

  static void add_duration(CLI::App& command, const char* flag, std::optional<double>& seconds,
                           const char* help) {
    const auto take = [&, flag](const std::string& text) { seconds = parse_duration(flag, text); };
    command.add_option_function<std::string>(flag, take, help)->type_name("TIME");
  }

  // Where there may be several cases, missing inputs are random even without --random.
  void add_inputs(CLI::App& command, bool several) {
    auto& inputs = arguments_.inputs;
    add_model(command)->required();
    add_value(command, "-i,--input", "[NAME=]FILE", inputs.files,
              several ? "a .npy, .npz, .json or .pb file, a folder of them, or a recording"
                      : "a .npy, .npz, .json or .pb file");
    auto* random =
        command.add_flag("--random", inputs.random, "use random values for missing inputs");
    for (auto* option : {add_value(command, "--seed", "N", inputs.seed, "random seed (default 0)"),
                         add_value(command, "--dim", several ? "NAME=N,N" : "NAME=N", inputs.dims,
                                   several ? "a free dimension's size in each case"
                                           : "a free dimension's size (default 1)"),
                         add_value(command, "--shape", "INPUT=1x3x224x224", inputs.shapes,
                                   several ? "an input's shape; repeat for more cases"
                                           : "an input's shape for --random")}) {
      if (!several) option->needs(random);
    }
  }

  // Declaring them for every command would take longer than a plan does.
  void take_settings(CLI::App& command) {
    if (contains(words_, command.get_name())) add_settings(command, arguments_.settings);
  }

  void add_tolerance(CLI::App& command) {
    add_value(command, "--tolerance", "X", arguments_.tolerance.relative,
              "fraction of an output's largest value (default 0.001; fp16, TF32: 0.01)");
    add_value(command, "--atol", "X", arguments_.tolerance.absolute,
              "extra absolute error (default 0)");
  }

  void add_bounds(CLI::App& command, const char* help) {
    add_value(command, "--accept", "[OUTPUT:]BOUND=X", arguments_.accept,
              strf("{}: cosine, worst_cosine, pooled_cosine, neighbours, error or argmax", help));
  }

  void finish_measuring(CLI::App& command, const char* help = "per load or run (default 60s)") {
    add_duration(command, "--time-limit", arguments_.time_limit, help);
    take_settings(command);
  }

  void add_run(CLI::App& command) {
    add_inputs(command, false);
    add_file(command, "-o,--output", arguments_.output,
             "write the outputs: .npz, .json, .npy or .pb");
    add_value(command, "--only", "NAME", arguments_.only, "return this output only");
    add_duration(command, "--time-limit", arguments_.time_limit, "limit the run, not loading");
    take_settings(command);
  }

  void add_exec(CLI::App& command) {
    command.positionals_at_end()
        ->add_option("PROGRAM", arguments_.program, "the program, and its arguments")
        ->type_name("")
        ->required();
    add_file(command, "--report", arguments_.report, "keep the sessions' reports in a JSON file");
    add_file(command, "--metrics", arguments_.metrics, "keep a Prometheus text file current");
    take_settings(command);
  }

  void add_info(CLI::App& command) {
    add_file(command, "--save-host", arguments_.save_host, "save a host file for plan --host");
    take_settings(command);
  }

  void add_plan(CLI::App& command) {
    add_model(command);
    add_file(command, "--host", arguments_.host, "plan for the machine in this file");
    take_settings(command);
  }

  void add_doctor(CLI::App& command) {
    add_model(command);
    command.add_flag("--full", arguments_.full, "run more checks, and leave private paths out");
    finish_measuring(command);
  }

  void add_bench(CLI::App& command) {
    add_inputs(command, true);
    add_value(command, "--compare", "\"KEY=VALUE ...\"", arguments_.compare,
              "settings that override the baseline, a file of them, or model=FILE");
    add_duration(command, "--seconds", arguments_.seconds, "time per row (default 2s)");
    add_file(command, "--html", arguments_.html, "also write a page with plots");
    finish_measuring(command);
  }

  void add_profile(CLI::App& command) {
    add_bench(command);
    add_file(command, "--trace", arguments_.trace, "also write a trace for Perfetto");
  }

  void add_verify(CLI::App& command) {
    add_inputs(command, true);
    add_value(command, "--expect", "[NAME=]FILE", arguments_.expect,
              "saved outputs to compare with instead");
    add_value(command, "--reference", "\"KEY=VALUE ...\"", arguments_.reference,
              "compare with model=FILE, or with other settings");
    add_bounds(command, "judge by a bound instead of the tolerance");
    add_value(command, "--runs", "N", arguments_.runs, "runs per case (default 3)");
    add_file(command, "--save", arguments_.output, "save the cases for --expect-outputs");
    add_tolerance(command);
    finish_measuring(command);
  }

  void add_tune(CLI::App& command) {
    add_inputs(command, true);
    add_value(command, "--for", "AIM", arguments_.aim,
              "latency (the default), throughput or memory");
    add_duration(command, "--budget", arguments_.seconds,
                 "time for each model (default 60s; with --accept, 4m)");
    add_bounds(command, "try lossy forms that meet this");
    add_value(command, "--accept-command", "COMMAND", arguments_.accept_command,
              "try lossy forms, and keep the fastest under which this exits with 0");
    add_file(command, "--html", arguments_.html, "also write a page");
    add_file(command, "--export", arguments_.output, "also write the settings: .toml or .json");
    add_tolerance(command);
    finish_measuring(command);
  }

  void add_derive(CLI::App& command) {
    add_inputs(command, true);
    add_value(command, "--precision", "NAME", arguments_.precision, "int8 or fp16")->required();
    add_file(command, "-o,--output", arguments_.output, "the ONNX file to write")->required();
    add_bounds(command, "keep layers in fp32 until this holds");
    finish_measuring(command);
  }

  void add_cache(CLI::App& cache) {
    cache.require_subcommand(0, 1);
    auto& warm = add(cache, "warm", "Store a model's optimised form or its compiled engines");
    add_inputs(warm, true);
    finish_measuring(warm, "per load or run (default 1h)");
    auto& list = add(cache, "list", "List and check the cache entries");
    auto& clear = add(cache, "clear", "Remove all entries, or a model's");
    for (CLI::App* command : {&list, &clear})
      command->add_flag("--tuned", arguments_.tuned, "the results of tune, in place of the cache");
    take_settings(list);
    add_model(clear);
    take_settings(clear);
    auto& profile =
        add(cache, "export", "Export a model's profile, or a recording's tuned forms and cache",
            "Examples:\n  whereon cache export model.onnx\n  whereon cache export calls -o "
            "whereon.toml");
    add_model(profile)->required();
    add_file(profile, "-o,--output", arguments_.output, "also save it: .toml or .json");
    finish_measuring(profile, "per load or run (default 1h)");
  }

  const std::vector<std::string>& words_;
  Arguments& arguments_;
};

// The innermost command that was chosen, and the words that name it.
std::pair<const CLI::App*, std::string> chosen_in(const CLI::App& app) {
  std::pair<const CLI::App*, std::string> chosen{&app, app.get_name()};
  while (!chosen.first->get_subcommands().empty()) {
    chosen.first = chosen.first->get_subcommands().front();
    chosen.second += " " + chosen.first->get_name();
  }
  return chosen;
}

// From the words themselves, since CLI11 takes "[a,b]" for a list.
void take_program(const CLI::App& exec, const std::vector<std::string>& words,
                  Arguments& arguments) {
  const auto program =
      words.end() - std::ranges::count(exec.parse_order(), exec.get_option("PROGRAM"));
  arguments.program.assign(program, words.end());
  arguments.flags.assign(std::ranges::find(words, "exec") + 1, program);
  std::erase(arguments.flags, "--");
}

[[noreturn]] void reject_word(const CLI::App& app, const std::string& word) {
  const auto [scope, named] = chosen_in(app);
  const std::string help = strf("see {} --help", named);
  std::vector<std::string> known;
  std::string_view problem = "unexpected argument";
  if (word.starts_with('-')) {
    problem = "unknown flag";
    for (const auto* option : scope->get_options()) {
      if (!option->get_lnames().empty()) known.push_back("--" + option->get_lnames().front());
    }
  } else if (!scope->get_subcommands({}).empty()) {
    problem = "unknown command";
    for (const auto* command : scope->get_subcommands({})) {
      if (!command->get_group().empty()) known.push_back(command->get_name());
    }
  }
  const std::string name = known.empty() ? word : word.substr(0, word.find('='));
  auto hints = name_hints(name, {known.begin(), known.end()});
  hints.push_back(help);
  throw Error(ErrorCode::config, strf("{} {}", problem, quote(name)), {}, hints);
}

}  // namespace

std::optional<Arguments> parse_arguments(const std::vector<std::string>& words) {
  Arguments arguments;
  CLI::App app(
      "Runs an ONNX model on the best hardware that really works, and proves where it ran.",
      "whereon");
  app.allow_windows_style_options(false);  // a path may start with a slash there too
  app.formatter(std::make_shared<Formatter>());
  app.footer(kMainFooter)->allow_extras()->require_subcommand(0, 1);
  app.set_version_flag("--version", strf("whereon {}", version()), "Print the version and exit");
  app.add_flag("--json", arguments.json)->group("");
  const Grammar grammar(app, words, arguments);
  if (!words.empty() && words.front() == kCompleteCommand) {
    print(offers_for(app, std::span(words).subspan(1)));
    return std::nullopt;
  }

  std::optional<std::string> problem;
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return std::nullopt;
  } catch (const CLI::CallForVersion&) {
    print(app.version() + "\n");
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    problem = error.what();
  }
  for (const auto& word : app.remaining(true)) {
    if (word != "--") reject_word(app, word);
  }
  if (app.get_subcommands().empty()) {
    throw Error(ErrorCode::config, problem.value_or("no command was given"), {},
                {"try whereon run MODEL --random, or see whereon --help"});
  }
  arguments.command = app.get_subcommands().front()->get_name();
  const auto [innermost, named] = chosen_in(app);
  arguments.action = innermost->get_name();
  if (!problem && arguments.action == "cache") problem = "cache needs warm, list, clear or export";
  if (problem) throw Error(ErrorCode::config, *problem, {}, {strf("see {} --help", named)});
  if (arguments.command == "exec") take_program(*innermost, words, arguments);
  if (arguments.command != "completion") return arguments;
  print(completion_script(arguments.shell));
  return std::nullopt;
}

}  // namespace whereon::cli
