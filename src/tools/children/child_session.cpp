#include "tools/children/child_session.hpp"

#include <atomic>
#include <cstdlib>

#include "core/caller.hpp"
#include "core/text.hpp"
#include "os/environments.hpp"
#include "os/library.hpp"
#include "os/system.hpp"
#include "registry/backends.hpp"
#include "settings/layers.hpp"
#include "status/entry.hpp"
#include "tools/children/message.hpp"

namespace whereon::tools {
namespace {

std::atomic<bool> program_serves{false};

// This code is in the command itself, in the library beside its folder, or in the Python module.
fs::path installed_command() {
  fs::path holder = os::module_holding(WHEREON_LIB_TO_BIN);
  if (program_serves && !os::is_library_named(holder, "whereon")) return holder;
  const fs::path home = holder.parent_path();
  for (const auto& folder : {home / "bin", home / WHEREON_LIB_TO_BIN}) {
    const fs::path command = folder / strf("whereon{}", os::layout().program_suffix);
    if (is_file(command)) return command.lexically_normal();
  }
  throw Error(ErrorCode::unavailable, "the whereon command was not found beside the library",
              {strf("the library is {}", utf8(holder))},
              {"set the option command to its path",
               "or in a program that links whereon statically, call serve_tools first in main"});
}

Json request_under(const Settings& settings, const char* action, const fs::path& model = {}) {
  return {{"do", action},
          {"version", version()},
          {"settings", encode_settings(settings)},
          {"model", encode_path(model)}};
}

}  // namespace

Settings on_the_cpu(const std::optional<std::string>& backend, const Settings& settings) {
  Settings plain{.backend = backend, .device = "cpu", .cache = "off"};
  for (const auto& each : backends::all()) plain.*each.library = settings.*each.library;
  return plain;
}

Supervisor::Supervisor(const Supervision& given)
    : supervision(given), environment(os::env_starting_with("")) {
  if (!(given.time_limit > 0)) throw Error(ErrorCode::config, "the time limit must be above 0");
  if (!supervision.command) supervision.command = installed_command();
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("WHEREON_"); });
  // A tool's trials are not the application's.
  environment.erase(status::kBoardVariable);
  environment.erase(settings::kInstalledVariable);
  environment[kChildVariable] = by_caller("person", "program");
  environment["WEB_CONCURRENCY"] = "1";  // children take turns, unless `workers` says otherwise
  std::string& folders = environment[os::kPackageFoldersVariable] = "";
  for (const auto& folder : os::python_package_folders())
    folders += utf8(folder) + os::layout().path_separator;
}

void Supervisor::tick() const {
  if (supervision.progress) supervision.progress(doing, std::clamp(done, 0.0, 1.0));
}

ChildSession::ChildSession(const Supervisor& supervisor) : supervisor_(&supervisor) {
  const fs::path& command = supervisor.supervision.command.value();
  try {
    child_ = std::make_unique<os::Child>(command, std::vector{std::string(kChildCommand)},
                                         supervisor.environment);
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::unavailable, strf("cannot start {}", utf8(command)),
                {error.code().message()});
  }
}

void ChildSession::send(const Message& message) {
  child_->send(encode(message));
  waiting_ = {};
}

Message ChildSession::receive() {
  std::string& bytes = child_->received();
  while (bytes.size() < kLengthBytes || bytes.size() - kLengthBytes < length_in(bytes)) {
    const std::size_t had = bytes.size();
    const bool alive = child_->exchange(kTickSeconds);
    supervisor_->tick();
    if (!alive) throw crash_or_hang(false);
    if (bytes.size() == had && waiting_.seconds() > supervisor_->supervision.time_limit)
      throw crash_or_hang(true);
  }
  Message answer = decode(std::string_view(bytes).substr(kLengthBytes));
  bytes = {};
  if (answer.body.contains("error")) throw answer.body.at("error").get<Error>();
  return answer;
}

Message ChildSession::ask(const Message& message) {
  send(message);
  return receive();
}

CrashOrHang ChildSession::crash_or_hang(bool timed_out) const {
  const auto crash = child_->crash();
  std::vector<std::string> causes{
      timed_out ? strf("it did not finish within {:g} s", supervisor_->supervision.time_limit)
      : crash   ? strf("it crashed the process ({})", *crash)
                : strf("the process exited with status {}", child_->exit_status())};
  if (const auto last = split(trim(child_->printed()), '\n').back(); !last.empty())
    causes.push_back("its last output: " + quote(last));
  return {timed_out ? "the runtime or a provider hangs" : "the runtime or a provider crashed",
          std::move(causes),
          {timed_out ? "if it is only slow to compile, raise " + spelled("time_limit")
                     : "upgrade its driver and library, and until then leave it out of " +
                           spelled("providers")},
          timed_out};
}

Report ChildSession::info(const Settings& settings) {
  const Json body = ask({request_under(settings, "info")}).body;
  auto report = body.at("report").get<Report>();
  // The JSON has only ONNX Runtime's, but a record's key has any backend's.
  if (report.runtime) report.runtime->build_info = body.at("build");
  return report;
}

double ChildSession::open(const fs::path& model, const Settings& settings) {
  return ask({request_under(settings, "open", model)}).body.at("seconds");
}

void ChildSession::open(std::string_view model_bytes, const Settings& settings) {
  const Tensor bytes = Tensor::borrow(DType::uint8, {static_cast<std::int64_t>(model_bytes.size())},
                                      model_bytes.data(), model_bytes.size());
  ask({request_under(settings, "open"), {{"model", bytes}}});
}

void ChildSession::give(const Tensors& inputs, const std::string& source) {
  ask({{{"do", "take"}, {"source", printable(source)}}, inputs});
}

double ChildSession::time_once(std::size_t case_index) {
  return ask({{{"do", "run once"}, {"case", case_index}}}).body.at("seconds");
}

Tensors ChildSession::outputs_of(std::size_t case_index) {
  return ask({{{"do", "run"}, {"case", case_index}, {"return", true}}}).tensors;
}

Tensors ChildSession::outputs_for(const Tensors& inputs) {
  return ask({{{"do", "try"}}, inputs}).tensors;
}

std::optional<Tensors> ChildSession::outputs_fed_back(std::size_t case_index) {
  Tensors outputs = ask({{{"do", "feed back"}, {"case", case_index}}}).tensors;
  return outputs.empty() ? std::nullopt : std::optional(std::move(outputs));
}

Report ChildSession::report() { return ask({{{"do", "look"}}}).body.at("report").get<Report>(); }

Timeline ChildSession::time_nodes(const fs::path& model, const Settings& settings, double seconds) {
  Json request = request_under(settings, "profile", model);
  request["seconds"] = seconds;
  return ask({request}).body.get<Timeline>();
}

void ChildSession::close() { ask({{{"do", "close"}}}); }

}  // namespace whereon::tools

void whereon::serve_tools() {
  tools::program_serves = true;
  if (!os::env(tools::kChildVariable)) return;
  os::prepare_command();
  tools::serve();
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): main has not begun its own work
}
