#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include <whereon/report.hpp>

#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "tools/doctor/trial.hpp"

namespace whereon::cli {
namespace {

constexpr const char* kMainFooter = R"(Examples:
  whereon run model.onnx --random
  whereon run model.onnx -i inputs.npz -o outputs.npz --device cuda
  whereon doctor

Exit status: 0 done, 1 a check said no, 2 bad usage or settings, 3 runtime or accelerator
unavailable, 4 bad model, 5 bad input, 6 the run failed, 7 the result was not written.)";

constexpr const char* kRunFooter = R"(Examples:
  whereon run model.onnx --random --dim batch=8
  whereon run model.onnx -i image=cat.npy -o scores.json
  whereon run model.onnx -i inputs.npz --providers tensorrt,cuda,cpu --option tensorrt.fp16=true

Each setting is also a variable (WHEREON_INTRA_THREADS) and a key of the --config file.)";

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

// One value per flag, so that a flag never swallows the model's name.
CLI::Option* repeatable(CLI::Option* option) {
  return option->expected(1)->allow_extra_args(false)->take_all();
}

void add_settings(CLI::App& command, Settings& settings) {
  for (const SettingKey& key : setting_keys()) {
    const std::string flag = "--" + replace_all(key.name, "_", "-");
    const bool adds = contains(Names{"options", "plugins", "session_options"}, key.name);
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

void add_inputs(CLI::App& command, tools::InputSources& inputs) {
  repeatable(command.add_option("-i,--input", inputs.files, "a .npy, .npz, .json or .pb file"))
      ->type_name("[NAME=]FILE");
  auto* random =
      command.add_flag("--random", inputs.random, "make up the inputs that are not given");
  command.add_option("--seed", inputs.seed, "for --random (0)")->type_name("N")->needs(random);
  repeatable(command.add_option("--dim", inputs.dims, "a free dimension for --random (1)"))
      ->type_name("NAME=N")
      ->needs(random);
  repeatable(command.add_option("--shape", inputs.shapes, "an input's shape for --random"))
      ->type_name("INPUT=1x3x224x224")
      ->needs(random);
}

void add_commands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const char* name, const char* description, const char* footer) {
    auto* command = app.add_subcommand(name, description)->footer(footer)->group("Commands");
    command->add_flag("--json", arguments.json, "print JSON, errors too");
    command->add_flag("-v,--verbose", arguments.verbose, "also print the runtime's own log");
    return command;
  };
  const auto add_model = [&](CLI::App* command) {
    return command
        ->add_option("MODEL", arguments.model,
                     "an ONNX file, or a folder in the Hugging Face layout")
        ->type_name("");
  };

  auto* run = add("run", "Run a model and say where it ran", kRunFooter);
  add_model(run)->required();
  add_inputs(*run, arguments.inputs);
  run->add_option("-o,--output", arguments.output, "write the outputs: .npz, .json, .npy or .pb")
      ->type_name("FILE");
  repeatable(run->add_option("--only", arguments.only, "return this output only"))
      ->type_name("NAME");
  add_settings(*run, arguments.settings);

  add_model(add("inspect", "Show a model's inputs, outputs, opset and weights",
                "Example:\n  whereon inspect model.onnx --json"))
      ->required();

  auto* info =
      add("info", "Load the runtime and say which providers register",
          "Examples:\n  whereon info --device gpu\n  whereon info --save-host server.json");
  info->add_option("--save-host", arguments.save_host, "save this machine for plan --host")
      ->type_name("FILE");
  add_settings(*info, arguments.settings);

  auto* plan = add("plan", "Show what would be tried, loading nothing",
                   "Example:\n  whereon plan --host server.json --config whereon.toml");
  plan->add_option("--host", arguments.host, "plan for the machine in this file")
      ->type_name("FILE");
  add_settings(*plan, arguments.settings);

  auto* doctor = add("doctor", "Try every accelerator, and say what to do about those that fail",
                     "Examples:\n  whereon doctor\n  whereon doctor model.onnx --device cuda");
  add_model(doctor);
  doctor->add_option("--time-limit", arguments.time_limit, "for each accelerator (60)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.001, 86400.0).description(""));
  add_settings(*doctor, arguments.settings);

  app.add_subcommand(std::string(tools::doctor::kTrialCommand))
      ->group("")
      ->add_option("TRIAL", arguments.trial)
      ->required();
}

[[noreturn]] void reject_word(const CLI::App& app, const std::string& word) {
  const auto chosen = app.get_subcommands();
  const CLI::App& scope = chosen.empty() ? app : *chosen.front();
  const std::string help =
      strf("see whereon {}--help", chosen.empty() ? "" : scope.get_name() + " ");
  std::vector<std::string> known;
  std::string_view problem = "unexpected argument";
  if (word.starts_with('-')) {
    problem = "unknown flag";
    for (const auto* option : scope.get_options()) {
      if (!option->get_lnames().empty()) known.push_back("--" + option->get_lnames().front());
    }
  } else if (chosen.empty()) {
    problem = "unknown command";
    for (const auto* command : app.get_subcommands({})) {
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
  app.formatter(std::make_shared<Formatter>());
  app.footer(kMainFooter)->allow_extras()->require_subcommand(0, 1);
  app.set_version_flag("--version", strf("whereon {}", version()), "Print the version and exit");
  app.add_flag("--json", arguments.json)->group("");
  add_commands(app, arguments);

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
  if (problem) {
    throw Error(ErrorCode::config, *problem, {},
                {strf("see whereon {} --help", arguments.command)});
  }
  return arguments;
}

}  // namespace whereon::cli
