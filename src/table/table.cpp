#include "table/table.hpp"

#include <cstring>

#include <whereon/ort_api.hpp>

#include "os/library.hpp"
#include "os/system.hpp"
#include "table/options.hpp"
#include "table/run_options.hpp"
#include "table/sessions.hpp"

namespace whereon::table {
namespace {

constexpr std::size_t index_of(std::size_t offset) { return offset / sizeof(void*); }

// The last function that whereon has been written for.
constexpr std::size_t kLastKnown =
    index_of(offsetof(OrtApi, GetTensorElementTypeAndShapeDataReference));
// The first newer ones get a watcher each, but for these two, which only read options.
constexpr std::size_t kWatched = 40;
constexpr std::array kNewerReaders{kLastKnown + 5, kLastKnown + 6};

std::array<Table*, kSlots> tables{};

// No runtime tells the size of its table. A newer one's goes on while it points into some library.
std::size_t count_functions(const ort::Runtime& runtime) {
  if (runtime.api_version < 22) return index_of(offsetof(OrtApi, SetEpDynamicOptions)) + 1;
  if (runtime.api_version < 23) return index_of(offsetof(OrtApi, GetEpApi)) + 1;
  if (runtime.api_version < 24)
    return index_of(offsetof(OrtApi, CreateExternalInitializerInfo)) + 1;
  std::size_t count = kLastKnown + 1;
  const auto* entries = reinterpret_cast<void* const*>(runtime.api);
  while (!runtime.version.starts_with("1.24.") && count <= kLastKnown + kNewerFunctions &&
         entries[count] != nullptr && !os::module_holding(entries[count]).empty())
    ++count;
  return count;
}

// It stands for any function of the API on a 64-bit system, where spare arguments do no harm.
using Word = void*;
using AnyFunction = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                             double, double, double, double);

AnyFunction& entry_at(const void* functions, std::size_t index) {
  return static_cast<AnyFunction*>(const_cast<void*>(functions))[index];
}

// whereon cannot know what a newer function does, but it can tell whose object that is given.
Word heeded(Word first) {
  leave_to_runtime(static_cast<OrtSessionOptions*>(first),
                   "its options were given to a function that is newer than whereon");
  need_the_runtime(static_cast<OrtRunOptions*>(first));
  return in_use(static_cast<OrtSession*>(first));
}

template <std::size_t kSlot, std::size_t... kAfter>
void watch_newer_functions(std::index_sequence<kAfter...> /*all*/) {
  const std::array<AnyFunction, kWatched> watchers{[](auto first, auto... rest) {
    return entry_at(&tables[kSlot]->real(), kLastKnown + 1 + kAfter)(heeded(first), rest...);
  }...};
  for (std::size_t index = kLastKnown + 1; const AnyFunction watcher : watchers) {
    AnyFunction& entry = entry_at(&tables[kSlot]->functions, index);
    if (!contains(kNewerReaders, index++) && entry != nullptr) entry = watcher;
  }
}

struct Slot {
  OrtApiBase base;
  void (*watch)(std::make_index_sequence<kWatched>);
};

template <std::size_t... kSlot>
constexpr std::array<Slot, kSlots> make_slots(std::index_sequence<kSlot...> /*all*/) {
  return {Slot{{[](std::uint32_t version) noexcept -> const OrtApi* {
                  const Table& table = *tables[kSlot];
                  return table.real_base->GetApi(version) != nullptr ? &table.functions.known
                                                                     : nullptr;
                },
                []() noexcept { return tables[kSlot]->real_base->GetVersionString(); }},
               [](auto all) { watch_newer_functions<kSlot>(all); }}...};
}

constexpr auto kAllSlots = make_slots(std::make_index_sequence<kSlots>());

void make_table(std::size_t slot, const OrtApiBase& base) {
  auto table = std::make_unique<Table>();
  table->slot = slot;
  table->real_base = &base;
  try {
    ort::negotiate(table->runtime, base);
  } catch (const os::LibraryError& error) {
    throw Error(ErrorCode::unavailable, "whereon cannot stand in for the program's ONNX Runtime",
                {error.what()}, {"upgrade it"});
  }
  std::memcpy(&table->functions, &table->real(), count_functions(table->runtime) * sizeof(void*));
  tables.at(slot) = table.release();
  kAllSlots.at(slot).watch({});
  for (const auto hook : {hook_environments, hook_options, hook_providers, hook_run_options,
                          hook_sessions, hook_runs})
    hook(*tables.at(slot));
}

}  // namespace

OrtStatus* Table::status_of(const std::exception& error) const noexcept {
  const auto* ours = dynamic_cast<const Error*>(&error);
  const ErrorCode code = ours != nullptr ? ours->code() : ErrorCode::inference;
  return real().CreateStatus(code == ErrorCode::config || code == ErrorCode::input
                                 ? ORT_INVALID_ARGUMENT
                             : code == ErrorCode::unavailable ? ORT_EP_FAIL
                                                              : ORT_FAIL,
                             error.what());
}

Settings Table::settings() const {
  const std::scoped_lock lock(os::mutex_of_this_process());
  return read_settings();
}

const OrtApiBase& stand_in_for(const OrtApiBase& runtime, std::function<Settings()> read_settings) {
  const OrtApiBase& base = ort::under_preload(runtime);
  const std::scoped_lock lock(os::mutex_of_this_process());
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    if (tables.at(slot) == nullptr) make_table(slot, base);
    if (tables.at(slot)->real_base != &base && &kAllSlots.at(slot).base != &base) continue;
    tables.at(slot)->read_settings = std::move(read_settings);
    ort::switch_telemetry_off();
    return kAllSlots.at(slot).base;
  }
  throw Error(ErrorCode::unavailable,
              strf("whereon stands in for at most {} copies of ONNX Runtime", kSlots));
}

}  // namespace whereon::table

namespace whereon {

const OrtApiBase& ort_api_base(const OrtApiBase& runtime, const Settings& settings) {
  return table::stand_in_for(runtime, [settings] { return settings; });
}

void link_runtime(const OrtApiBase& runtime) { backends::ort::set_linked_runtime(runtime); }

}  // namespace whereon
