#include "cli/commands.hpp"

#include <future>

#include <whereon/whereon.hpp>

#include "core/text.hpp"
#include "model/locate.hpp"
#include "os/signals.hpp"
#include "tensor_files/tensor_files.hpp"
#include "tools/children/message.hpp"
#include "tools/usage.hpp"

namespace whereon::cli {
namespace {

// A runtime stops only between two nodes. Where one of them never ends, the process has to.
Tensors run_in_time(const Session& session, const Tensors& inputs, const Arguments& arguments) {
  constexpr double kGraceSeconds = 0.5;
  auto outputs = std::async(std::launch::async, [&] {
    return session.run(inputs, {.outputs = arguments.only, .time_limit = arguments.time_limit});
  });
  const std::chrono::duration<double> patience(*arguments.time_limit + kGraceSeconds);
  if (outputs.wait_for(patience) == std::future_status::ready) return outputs.get();
  const Error error(ErrorCode::inference,
                    strf("the run exceeded its time limit of {:g} s", *arguments.time_limit));
  std::_Exit(print_failure(error, arguments.json));
}

// The other commands load models in child processes. This one is the process.
void report_crashes(bool json) {
  const auto words_for = [&](std::string_view kind) {
    const Error error(ErrorCode::inference, "the runtime or a provider crashed",
                      {strf("it crashed the process ({})", kind)},
                      {"check the inputs for a division by zero or an index out of range, or try "
                       "another device or runtime"});
    return os::LastWords{json ? error.to_json() + "\n" : "", strf("error: {}\n", error.what())};
  };
  os::exit_on_crash(words_for, static_cast<int>(ErrorCode::inference));
}

void run(const Arguments& arguments) {
  // Mistakes in the settings and the files show before the model is loaded, which can be slow.
  const Host host = Host::current();
  const Settings settings = layered_settings(arguments.settings);  // a pipe can be read only once
  const Settings for_model = layered_settings_for(arguments.model, settings);
  plan(for_model, host);
  const model::ModelFile file = model::file_under(for_model, arguments.model);
  const ModelInfo& model = file.info();
  if (arguments.output) {
    auto chosen = model.outputs;
    std::erase_if(chosen, [&](const ValueInfo& output) {
      return !arguments.only.empty() && !contains(arguments.only, output.name);
    });
    if (!chosen.empty()) tensor_files::check_writable(*arguments.output, chosen);
  }
  const Tensors inputs = gather_inputs(file, arguments.inputs);

  report_crashes(arguments.json);
  const Session session = Session::open(arguments.model, settings);
  Tensors outputs;
  try {
    outputs = arguments.time_limit ? run_in_time(session, inputs, arguments)
                                   : session.run(inputs, {arguments.only});
  } catch (const Error& error) {
    const bool lacks_inputs = std::ranges::any_of(model.inputs, [&](const ValueInfo& input) {
      return !input.optional && inputs.find(input.name) == nullptr;
    });
    if (!lacks_inputs || !error.hints().empty()) throw;
    throw Error(error.code(), error.message(), {},
                {"give inputs with -i NAME=FILE, or generate them with --random"});
  }
  if (arguments.output) tensor_files::write(*arguments.output, outputs);
  show(arguments, session.report(outputs), host);
}

void show_contents(const Arguments& arguments) {
  const auto recorded = tools::inspect_recording(arguments.model);
  if (!recorded) return show(arguments, inspect(arguments.model));
  print(arguments.json ? recorded->to_json() + "\n" : recorded->to_text());
}

void show_info(const Arguments& arguments) {
  const Report report = info(arguments.settings);
  const Host host = Host::current();
  if (arguments.save_host) host.save(*arguments.save_host);
  show(arguments, report, host);
  print_diagnostics(report.diagnostics, Level::error);
}

void show_plan(const Arguments& arguments) {
  const Host host = arguments.host ? Host::load(*arguments.host) : Host::current();
  const Plan planned = arguments.model.empty()
                           ? plan(arguments.settings, host)
                           : plan_for(arguments.model, arguments.settings, host);
  print_diagnostics(planned.diagnostics, Level::warning);
  show(arguments, planned, host);
}

}  // namespace

int execute(const Arguments& arguments) {
  check_destinations(arguments);
  if (arguments.command == "run") run(arguments);
  if (arguments.command == "inspect") show_contents(arguments);
  if (arguments.command == "info") show_info(arguments);
  if (arguments.command == "plan") show_plan(arguments);
  if (arguments.command == "exec") return do_exec(arguments);
  if (arguments.command == "doctor") return do_doctor(arguments);
  if (arguments.command == "bench") return do_bench(arguments);
  if (arguments.command == "profile") return do_profile(arguments);
  if (arguments.command == "verify") return do_verify(arguments);
  if (arguments.command == "tune") return do_tune(arguments);
  if (arguments.command == "derive") return do_derive(arguments);
  if (arguments.command == "cache") return do_cache(arguments);
  if (arguments.command == tools::kChildCommand) tools::serve();
  return 0;
}

}  // namespace whereon::cli
