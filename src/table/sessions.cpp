#include "table/sessions.hpp"

#include <whereon/ort_api.hpp>

#include "os/process.hpp"
#include "os/system.hpp"
#include "table/options.hpp"
#include "table/outline.hpp"

namespace whereon::table {
namespace {

using session::NamedModel;
using session::NotForWhereon;

// `os::mutex_of_this_process` guards all but `releases`.
struct Sessions {
  std::map<const OrtSession*, std::shared_ptr<Opened>> open;
  std::uint64_t count = 0;
  std::atomic<std::uint64_t> releases{0};
};

Sessions& sessions() {
  static auto* const all = new Sessions;
  return *all;
}

thread_local std::optional<Error> last_error;

std::shared_ptr<Opened> find_opened(const OrtSession* session) {
  const std::scoped_lock lock(os::mutex_of_this_process());
  const auto found = sessions().open.find(session);
  return found != sessions().open.end() ? found->second : nullptr;
}

Opened& enlist(const OrtSession* session, std::shared_ptr<Opened> opened) {
  const std::scoped_lock lock(os::mutex_of_this_process());
  opened->number = ++sessions().count;
  return *(sessions().open[session] = std::move(opened));
}

session::Application application_of(const Table& table, const Notes& notes = {}) {
  session::Application application{notes.app, table.settings()};
  if (const auto installed = os::env(settings::kInstalledVariable))
    application.installed = Settings::from_json(*installed);
  if (!notes.own_settings.empty()) {
    application.given = overlay(application.given, Settings::from_json(notes.own_settings));
    application.options.fallback = "strict";
  }
  auto& chain = application.options.settings.providers;
  if (notes.other_providers) {
    chain.clear();
    application.options.forbids_the_cpu = false;
  } else if (chain.empty() && notes.selects == std::vector{DeviceKind::cpu}) {
    chain.emplace_back("cpu");
  }
  return application;
}

// A policy that can only select the CPU's provider says nothing.
bool has_a_choice(const ort::Runtime& runtime, const std::vector<DeviceKind>& kinds) {
  return !kinds.empty() && std::ranges::any_of(runtime.devices(), [&](const auto& device) {
    return contains(kinds, device.kind) && providers::canonical_name(device.provider) != "cpu";
  });
}

std::shared_ptr<session::Runner> open_runner(const Table& table, const Notes& notes,
                                             const NamedModel& source, Opened& opened) {
  if (notes.only_for_runtime) throw NotForWhereon(*notes.only_for_runtime);
  const settings::Layered layered = application_of(table, notes).layered(source);
  const ort::Runtime& runtime = start_runtime_of(table);
  if (!layered.settings.device && layered.settings.providers.empty()) {
    if (notes.other_providers) throw NotForWhereon(*notes.other_providers);
    if (has_a_choice(runtime, notes.selects))
      throw NotForWhereon("it lets ONNX Runtime select the devices");
  }
  // A fork calls it again, with no outline to make.
  const auto outline = std::make_shared<std::shared_ptr<OrtSession>>();
  const auto make_outline = [=, &runtime, forks = os::forks()](const ModelInfo& model) {
    if (forks != os::forks()) return true;
    const auto* bytes = std::get_if<ModelBytes>(&source);
    *outline = outline_of(runtime, notes.program, model.path,
                          bytes != nullptr ? bytes->bytes : std::span<const std::byte>());
    os::release_free_memory();
    return *outline != nullptr;
  };
  auto runner = session::Runner::open(
      layered, source,
      {.opener = std::bind_front(ort::open_for, std::cref(runtime), notes.program),
       .make_outline = make_outline,
       .meter = opened.meter});
  runner->with_handle([&](const void* /*own_session*/) { outline->reset(); });
  if (*outline) opened.shown.push_back(std::move(*outline));
  return runner;
}

// `load_plainly` makes the program's own call, for whatever whereon cannot serve.
OrtStatus* open_session(const Table& table, const NamedModel& source,
                        const OrtSessionOptions* options, OrtPrepackedWeightsContainer* prepacked,
                        OrtSession** out, const std::function<OrtStatus*()>& load_plainly) try {
  last_error.reset();
  Notes notes = notes_on(table, options);
  notes.program.prepacked = prepacked;
  const auto opened = std::make_shared<Opened>();
  std::string why;
  try {
    opened->state.emplace(open_runner(table, notes, source, *opened));
    opened->show_current();
    enlist(*out = opened->shown.front().get(), opened);
    return nullptr;
  } catch (const NotForWhereon& reason) {
    why = reason.what();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::model ||
        dynamic_cast<const model::UntrustedModel*>(&error) != nullptr)
      throw;
    why = error.message();
    last_error = error;
  }
  const OrtApi& real = table.real();
  if (Owned<OrtStatus> failure{load_plainly(), real.ReleaseStatus}) {
    if (!last_error) return failure.release();
    const std::string words = real.GetErrorMessage(failure.get());
    const std::string ours = last_error->what();
    return real.CreateStatus(
        real.GetErrorCode(failure.get()),
        (mentions(ours, one_line(words)) ? ours : ours + "\n" + words).c_str());
  }
  last_error.reset();
  opened->shown.emplace_back(std::exchange(*out, nullptr), real.ReleaseSession);
  application_of(table, notes).expect_no_proof(source, why);
  opened->meter->name_model(source);
  opened->meter->note(std::nullopt);
  enlist(*out = opened->shown.front().get(), opened);
  return nullptr;
} catch (const Error& error) {
  last_error = error;
  throw;
}

fs::path path_from(const ORTCHAR_T* path) { return path != nullptr ? path : fs::path(); }

ModelBytes bytes_from(const void* data, std::size_t size) {
  return {{static_cast<const std::byte*>(data), data != nullptr ? size : 0}};
}

void hook_opening(Table& table) {
  const OrtApi& real = table.real();
  table.hook<&OrtApi::CreateSession>([&](auto env, auto path, auto options, auto out) {
    return open_session(table, path_from(path), options, nullptr, out,
                        [&] { return real.CreateSession(env, path, options, out); });
  });
  table.hook<&OrtApi::CreateSessionFromArray>([&](auto env, auto data, auto size, auto options,
                                                  auto out) {
    return open_session(table, bytes_from(data, size), options, nullptr, out,
                        [&] { return real.CreateSessionFromArray(env, data, size, options, out); });
  });
  table.hook<&OrtApi::CreateSessionWithPrepackedWeightsContainer>(
      [&](auto env, auto path, auto options, auto weights, auto out) {
        return open_session(table, path_from(path), options, weights, out, [&] {
          return real.CreateSessionWithPrepackedWeightsContainer(env, path, options, weights, out);
        });
      });
  table.hook<&OrtApi::CreateSessionFromArrayWithPrepackedWeightsContainer>(
      [&](auto env, auto data, auto size, auto options, auto weights, auto out) {
        return open_session(table, bytes_from(data, size), options, weights, out, [&] {
          return real.CreateSessionFromArrayWithPrepackedWeightsContainer(env, data, size, options,
                                                                          weights, out);
        });
      });
}

template <auto... kEntries>
void ask_the_one_in_use(Table& table) {
  (table.hook<kEntries>([&table](const OrtSession* session, auto... rest) {
    return (table.real().*kEntries)(in_use(session), rest...);
  }),
   ...);
}

std::shared_ptr<Opened> expect_opened(const OrtSession& session) {
  if (auto found = find_opened(&session)) return found;
  throw Error(ErrorCode::config, "this session was not opened through whereon's table", {},
              {"take the OrtApi from ort_api_base before you make the options and the session"});
}

}  // namespace

Opened::~Opened() {
  meter->close();
  if (forks == os::forks() && !os::is_exiting()) return;
  for (auto& session : shown) os::abandon(std::move(session));
}

OrtSession* Opened::show_current() {
  std::shared_ptr<OrtSession> current;
  if (state) {
    state->runner().with_handle(
        [&](const void* handle) { current = static_cast<const ort::Lent*>(handle)->session(); });
  }
  const std::scoped_lock lock(os::mutex_of_this_process());
  if (current && !contains(shown, current)) shown.push_back(current);
  return current.get();
}

void hook_sessions(Table& table) {
  hook_opening(table);
  table.hook<&OrtApi::ReleaseSession>([&table](OrtSession* session) {
    std::unique_lock lock(os::mutex_of_this_process());
    const auto released = sessions().open.extract(session);
    ++sessions().releases;
    lock.unlock();
    if (!released || released.mapped()->shown.empty()) table.real().ReleaseSession(session);
  });
  ask_the_one_in_use<&OrtApi::SessionEndProfiling, &OrtApi::SessionGetProfilingStartTimeNs,
                     &OrtApi::CreateAllocator, &OrtApi::SetEpDynamicOptions,
                     &OrtApi::SessionGetMemoryInfoForInputs,
                     &OrtApi::SessionGetMemoryInfoForOutputs, &OrtApi::SessionGetEpDeviceForInputs,
                     &OrtApi::SessionGetEpDeviceForOutputs,
                     &OrtApi::Session_GetEpGraphAssignmentInfo>(table);
}

Opened& opened(const Table& table, const OrtSession* session) {
  // So that a thread's runs on one session take no lock.
  thread_local std::tuple<const OrtSession*, std::uint64_t, Opened*> last;
  auto& [last_session, releases, found] = last;
  if (found != nullptr && last_session == session && releases == sessions().releases) return *found;
  const std::scoped_lock lock(os::mutex_of_this_process());
  last = {session, sessions().releases, find_opened(session).get()};
  if (found != nullptr) return *found;
  auto adopted = std::make_shared<Opened>();
  application_of(table).expect_no_proof(
      std::nullopt, "it was opened in a way that whereon does not see, such as from an OrtModel");
  found = &enlist(session, std::move(adopted));
  found->meter->note(std::nullopt);
  return *found;
}

OrtSession* in_use(const OrtSession* session) {
  const auto found = find_opened(session);
  OrtSession* current = found ? found->show_current() : nullptr;
  return current != nullptr ? current : const_cast<OrtSession*>(session);
}

std::optional<Error> take_last_error() { return std::exchange(last_error, std::nullopt); }

const ort::Runtime& start_runtime_of(const Table& table) {
  return ort::start_runtime(*table.real_base, std::nullopt);
}

void start_shared_threads_if_asked(const Table& table) try {
  const auto request = session::request_for(application_of(table).layered(std::nullopt));
  if (const auto pool = session::libraries_for("ort", request).shared_threads)
    ort::start_runtime(*table.real_base, pool);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first session will tell
}

}  // namespace whereon::table

namespace whereon {

std::optional<Report> report_of(const OrtSession& session) {
  const auto opened = table::expect_opened(session);
  return opened->state ? std::optional(opened->state->runner().report()) : std::nullopt;
}

Stats stats_of(const OrtSession& session) { return table::expect_opened(session)->meter->stats(); }

std::vector<Report> ort_session_reports() {
  std::map<std::uint64_t, std::shared_ptr<table::Opened>> in_order;
  std::unique_lock lock(os::mutex_of_this_process());
  for (const auto& [session, opened] : table::sessions().open) in_order[opened->number] = opened;
  lock.unlock();
  std::vector<Report> reports;
  for (const auto& [number, opened] : in_order) {
    if (opened->state) reports.push_back(opened->state->runner().report());
  }
  return reports;
}

}  // namespace whereon
