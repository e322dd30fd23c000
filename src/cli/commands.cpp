#include "cli/commands.hpp"

#include <whereon/whereon.hpp>

#include "cli/terminal.hpp"
#include "cli/views.hpp"
#include "core/text.hpp"
#include "os/library.hpp"
#include "tools/doctor/trial.hpp"
#include "tools/tensor_files/tensor_files.hpp"

namespace whereon::cli {
namespace {

template <class Result, class... Context>
void show(const Arguments& arguments, const Result& result, const Context&... context) {
  print(arguments.json ? result.to_json() + "\n" : view(result, context...));
}

void print_diagnostics(const std::vector<Diagnostic>& diagnostics, Level level) {
  for (const auto& diagnostic : diagnostics) {
    if (diagnostic.level == level) print_log(level, diagnostic.message);
  }
}

void run(const Arguments& arguments) {
  // Mistakes in the settings and the files show before the model is loaded, which can be slow.
  const Host host = Host::current();
  const Settings settings = layered_settings(arguments.settings);  // a pipe can be read only once
  plan(settings, host);
  const fs::path path = to_path(arguments.model);
  const ModelInfo model = inspect(path);
  if (arguments.output) {
    auto chosen = model.outputs;
    std::erase_if(chosen, [&](const ValueInfo& output) {
      return !arguments.only.empty() && !contains(arguments.only, output.name);
    });
    if (!chosen.empty()) tensor_files::check_writable(to_path(*arguments.output), chosen);
  }
  const Tensors inputs = tools::gather_inputs(model, arguments.inputs);

  const Session session = Session::open(path, settings);
  Tensors outputs;
  try {
    outputs = session.run(inputs, {arguments.only});
  } catch (const Error& error) {
    if (!error.message().starts_with("missing input")) throw;
    throw Error(error.code(), error.message(), {},
                {"give inputs with -i NAME=FILE, or make them up with --random"});
  }
  if (arguments.output) tensor_files::write(to_path(*arguments.output), outputs);
  show(arguments, session.report(outputs), host);
}

void show_info(const Arguments& arguments) {
  const Report report = info(arguments.settings);
  const Host host = Host::current();
  if (arguments.save_host) host.save(to_path(*arguments.save_host));
  show(arguments, report, host);
  print_diagnostics(report.diagnostics, Level::error);
}

void show_plan(const Arguments& arguments) {
  const Host host = arguments.host ? Host::load(to_path(*arguments.host)) : Host::current();
  const Plan planned = plan(arguments.settings, host);
  print_diagnostics(planned.diagnostics, Level::warning);
  show(arguments, planned, host);
}

int show_doctor(const Arguments& arguments) {
  tools::doctor::Options options{
      .settings = arguments.settings,
      .time_limit = arguments.time_limit,
      .command = os::module_holding(reinterpret_cast<const void*>(&execute))};
  if (!arguments.model.empty()) options.model = to_path(arguments.model);
  const auto findings = tools::doctor::examine(options);
  show(arguments, findings);
  return findings.request_works ? 0 : static_cast<int>(ErrorCode::unavailable);
}

}  // namespace

int execute(const Arguments& arguments) {
  if (arguments.command == "run") run(arguments);
  if (arguments.command == "inspect") show(arguments, inspect(to_path(arguments.model)));
  if (arguments.command == "info") show_info(arguments);
  if (arguments.command == "plan") show_plan(arguments);
  if (arguments.command == "doctor") return show_doctor(arguments);
  if (arguments.command == tools::doctor::kTrialCommand)
    print(tools::doctor::carry_out(arguments.trial));
  return 0;
}

}  // namespace whereon::cli
