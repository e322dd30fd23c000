#include "table/options.hpp"

#include "backends/ort/tuning.hpp"
#include "os/lifetime.hpp"

namespace whereon::table {
namespace {

constexpr std::string_view kOwnSettings = "whereon.settings";
constexpr const char* kObservesTheLoad =
    "the options ask ONNX Runtime for a profile or for its optimised graph";

// `os::mutex_of_this_process` guards it.
std::map<const OrtSessionOptions*, Notes>& noted_options() {
  static auto* const all = new std::map<const OrtSessionOptions*, Notes>;
  return *all;
}

Notes* find_notes(const OrtSessionOptions* options) {
  const auto found = noted_options().find(options);
  return found != noted_options().end() ? &found->second : nullptr;
}

std::shared_ptr<OrtSessionOptions> copy_of(const Table& table, const OrtSessionOptions* options) {
  const OrtApi& api = table.real();
  return options != nullptr
             ? table.runtime.make(api.ReleaseSessionOptions, api.CloneSessionOptions, options)
             : table.runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
}

template <auto kEntry, class Note, class... Arguments>
OrtStatus* set_on_both(const Table& table, const Note& note, OrtSessionOptions* options,
                       Arguments... arguments) {
  const auto set = table.real().*kEntry;
  if (OrtStatus* failure = set(options, arguments...)) return failure;
  const std::scoped_lock lock(os::mutex_of_this_process());
  Notes* notes = find_notes(options);
  if (notes == nullptr) return nullptr;
  note(*notes, arguments...);
  return notes->program.options ? set(notes->program.options.get(), arguments...) : nullptr;
}

// `note` is called with the notes, and with the arguments of a call that has succeeded.
template <auto... kEntries, class Note>
void follow(Table& table, const Note& note) {
  (table.hook<kEntries>([&table, note](OrtSessionOptions* options, auto... arguments) {
    return set_on_both<kEntries>(table, note, options, arguments...);
  }),
   ...);
}

void needs_the_original(Notes& notes, const char* why) {
  notes.program.influences.need_the_original = true;
  notes.app.needs_default = why;
}

void follow_settings(Table& table) {
  follow<&OrtApi::SetSessionGraphOptimizationLevel>(table, [](Notes& notes, auto level) {
    const std::map<int, std::string> names{{ORT_DISABLE_ALL, "none"},
                                           {ORT_ENABLE_BASIC, "basic"},
                                           {ORT_ENABLE_EXTENDED, "extended"},
                                           {ORT_ENABLE_LAYOUT, "layout"}};
    notes.app.settings.opt_level =
        names.contains(level) ? std::optional(names.at(level)) : std::nullopt;
  });
  follow<&OrtApi::SetIntraOpNumThreads>(table, [](Notes& notes, int count) {
    notes.app.settings.intra_threads = count > 0 ? std::optional(count) : std::nullopt;
  });
  follow<&OrtApi::SetInterOpNumThreads>(table, [](Notes& notes, int count) {
    notes.app.settings.inter_threads = count > 0 ? std::optional(count) : std::nullopt;
  });
  follow<&OrtApi::EnableCpuMemArena>(table,
                                     [](Notes& notes) { notes.app.settings.cpu_arena.reset(); });
  follow<&OrtApi::DisableCpuMemArena>(table,
                                      [](Notes& notes) { notes.app.settings.cpu_arena = false; });
  follow<&OrtApi::DisablePerSessionThreads>(table, [](Notes& notes) {
    notes.app.settings.shared_threads = notes.program.shares_threads = true;
  });
  follow<&OrtApi::SetSessionExecutionMode>(table, [](Notes& notes, ExecutionMode mode) {
    notes.app.settings.parallel = mode != ORT_SEQUENTIAL ? std::optional(true) : std::nullopt;
  });
  follow<&OrtApi::EnableMemPattern>(
      table, [](Notes& notes) { notes.app.settings.memory_pattern.reset(); });
  follow<&OrtApi::DisableMemPattern>(
      table, [](Notes& notes) { notes.app.settings.memory_pattern = false; });
  follow<&OrtApi::DisableProfiling, &OrtApi::SetSessionLogId, &OrtApi::SetSessionLogVerbosityLevel,
         &OrtApi::SetSessionLogSeverityLevel, &OrtApi::SetUserLoggingFunction,
         &OrtApi::SessionOptionsSetCustomCreateThreadFn,
         &OrtApi::SessionOptionsSetCustomThreadCreationOptions,
         &OrtApi::SessionOptionsSetCustomJoinThreadFn,
         &OrtApi::SessionOptionsSetLoadCancellationFlag>(table, [](auto&&...) {});
}

void follow_influences(Table& table) {
  follow<&OrtApi::SetDeterministicCompute>(table, [](Notes& notes, bool is_on) {
    notes.program.influences.known.erase("deterministic_compute");
    if (is_on) notes.program.influences.known["deterministic_compute"] = "1";
  });
  follow<&OrtApi::AddFreeDimensionOverrideByName>(
      table, [](Notes& notes, const char* name, std::int64_t size) {
        notes.program.free_dimensions[name] = size;
      });
  follow<&OrtApi::AddFreeDimensionOverride>(
      table, [](Notes& notes, const char* denotation, std::int64_t size) {
        notes.program.influences.known[strf("dimension {}", denotation)] = strf("{}", size);
      });
  follow<&OrtApi::EnableProfiling>(
      table, [](Notes& notes, auto) { needs_the_original(notes, kObservesTheLoad); });
  follow<&OrtApi::SetOptimizedModelFilePath>(table, [](Notes& notes, const ORTCHAR_T* path) {
    if (*path != 0) needs_the_original(notes, kObservesTheLoad);
  });
  follow<&OrtApi::AddInitializer>(table, [](Notes& notes, auto...) {
    needs_the_original(notes, "the options replace weights");
    notes.program.influences.unseen = {"the options replace weights"};
  });
  follow<&OrtApi::AddExternalInitializers, &OrtApi::AddExternalInitializersFromFilesInMemory>(
      table, [](Notes& notes, auto...) {
        notes.only_for_runtime = "its options hold weights that the program may free";
      });
  follow<&OrtApi::RegisterCustomOpsLibrary, &OrtApi::RegisterCustomOpsLibrary_V2>(
      table, [](Notes& notes, auto library, auto...) {
        notes.program.custom_ops.push_back(fs::absolute(library));
      });
  follow<&OrtApi::AddCustomOpDomain, &OrtApi::RegisterCustomOpsUsingFunction,
         &OrtApi::EnableOrtCustomOps>(
      table, [](Notes& notes, auto...) { notes.program.has_own_operators = true; });
}

void note_entry(Notes& notes, const std::string& key, const std::string& value) {
  notes.program.entries[key] = value;
  if (!value.empty()) notes.app.settings.session_options[key] = value;
  if (key == "ep.context_enable" && value == "1") needs_the_original(notes, kObservesTheLoad);
}

OrtStatus* add_entry(const Table& table, OrtSessionOptions* options, const char* key,
                     const char* value) {
  const std::scoped_lock lock(os::mutex_of_this_process());
  if (Notes* notes = find_notes(options); notes != nullptr && key == kOwnSettings) {
    notes->own_settings = value;
    return nullptr;
  }
  if (std::string_view(key) != ort::kNoCpuFallback)
    return set_on_both<&OrtApi::AddSessionConfigEntry>(table, note_entry, options, key, value);
  before_provider(
      options, [&](Notes& notes) { notes.app.forbids_the_cpu = std::string_view(value) == "1"; });
  return table.real().AddSessionConfigEntry(options, key, value);
}

}  // namespace

void hook_options(Table& table) {
  const OrtApi& real = table.real();
  table.hook<&OrtApi::CreateSessionOptions>([&](OrtSessionOptions** out) {
    OrtStatus* failure = real.CreateSessionOptions(out);
    const std::scoped_lock lock(os::mutex_of_this_process());
    if (failure == nullptr) noted_options()[*out] = {&table};
    return failure;
  });
  table.hook<&OrtApi::CloneSessionOptions>(
      [&](auto options, OrtSessionOptions** out) -> OrtStatus* {
        if (OrtStatus* failure = real.CloneSessionOptions(options, out)) return failure;
        Notes notes = notes_on(table, options);
        const std::scoped_lock lock(os::mutex_of_this_process());
        noted_options()[*out] = std::move(notes);
        return nullptr;
      });
  table.hook<&OrtApi::ReleaseSessionOptions>([&](OrtSessionOptions* options) {
    const std::scoped_lock lock(os::mutex_of_this_process());
    noted_options().erase(options);
    real.ReleaseSessionOptions(options);
  });
  table.hook<&OrtApi::AddSessionConfigEntry>(
      [&](auto... arguments) { return add_entry(table, arguments...); });
  follow_settings(table);
  follow_influences(table);
}

Notes notes_on(const Table& table, const OrtSessionOptions* options) {
  const std::scoped_lock lock(os::mutex_of_this_process());
  const Notes* known = find_notes(options);
  Notes notes = known != nullptr ? *known : Notes{&table};
  if (known == nullptr && options != nullptr)
    notes.only_for_runtime = "its options were not made through whereon's table";
  auto& copy = notes.program.options;
  copy = copy_of(table, copy ? copy.get() : options);
  return notes;
}

bool before_provider(const OrtSessionOptions* options, const std::function<void(Notes&)>& note) {
  const std::scoped_lock lock(os::mutex_of_this_process());
  Notes* notes = find_notes(options);
  if (notes == nullptr) return false;
  if (!notes->program.options) notes->program.options = copy_of(*notes->table, options);
  note(*notes);
  return true;
}

void leave_to_runtime(const OrtSessionOptions* options, const char* why) {
  const std::scoped_lock lock(os::mutex_of_this_process());
  if (Notes* notes = find_notes(options)) notes->only_for_runtime = why;
}

}  // namespace whereon::table
