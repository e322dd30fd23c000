#include "table/run_options.hpp"

#include "backends/ort/tuning.hpp"
#include "os/lifetime.hpp"

namespace whereon::table {
namespace {

// `os::mutex_of_this_process` guards it.
std::map<const OrtRunOptions*, RunNotes>& noted_run_options() {
  static auto* const all = new std::map<const OrtRunOptions*, RunNotes>;
  return *all;
}

template <class Change>
void with_notes(const OrtRunOptions* options, const Change& change) {
  if (options == nullptr) return;
  const std::scoped_lock lock(os::mutex_of_this_process());
  const auto found = noted_run_options().find(options);
  if (found != noted_run_options().end()) change(found->second);
}

template <auto kEntry, class Note>
void follow_run(Table& table, const Note& note) {
  table.hook<kEntry>([&table, note](OrtRunOptions* options, auto... arguments) {
    with_notes(options, [&](RunNotes& notes) { note(notes, arguments...); });
    return (table.real().*kEntry)(options, arguments...);
  });
}

}  // namespace

void hook_run_options(Table& table) {
  const OrtApi& real = table.real();
  table.hook<&OrtApi::CreateRunOptions>([&](OrtRunOptions** out) {
    OrtStatus* failure = real.CreateRunOptions(out);
    const std::scoped_lock lock(os::mutex_of_this_process());
    if (failure == nullptr) noted_run_options()[*out] = {.termination = Cancellation()};
    return failure;
  });
  table.hook<&OrtApi::ReleaseRunOptions>([&](OrtRunOptions* options) {
    const std::scoped_lock lock(os::mutex_of_this_process());
    noted_run_options().erase(options);
    real.ReleaseRunOptions(options);
  });
  follow_run<&OrtApi::AddRunConfigEntry>(table, [](RunNotes& notes, std::string_view key, auto) {
    notes.has_entries = notes.has_entries || key != ort::kShrinkArena;
  });
  const auto needs_runtime = [](RunNotes& notes, auto) { notes.needs_runtime = true; };
  follow_run<&OrtApi::RunOptionsAddActiveLoraAdapter>(table, needs_runtime);
  follow_run<&OrtApi::RunOptionsSetSyncStream>(table, needs_runtime);
  follow_run<&OrtApi::RunOptionsUnsetTerminate>(table, [](RunNotes& notes) {
    if (notes.is_terminated()) notes.termination.emplace();
  });
  follow_run<&OrtApi::RunOptionsSetTerminate>(
      table, [](RunNotes& notes) { notes.termination.value().cancel(); });
}

RunNotes notes_on(const OrtRunOptions* options) {
  RunNotes found{.needs_runtime = options != nullptr};
  with_notes(options, [&](const RunNotes& notes) { found = notes; });
  return found;
}

void need_the_runtime(const OrtRunOptions* options) {
  with_notes(options, [](RunNotes& notes) { notes.needs_runtime = true; });
}

}  // namespace whereon::table
