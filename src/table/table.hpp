#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include <whereon/settings.hpp>

#include "backends/ort/runtime.hpp"

// The face for programs that call ONNX Runtime's C API: a copy of the runtime's table of functions,
// in which those that open and run sessions are whereon's. Every object that the program gets is
// the runtime's own, so the functions that are left alone work on all of them.
namespace whereon::table {

namespace ort = backends::ort;
using ort::Owned;

/// A process may hold several runtimes. A table's functions get no context, so each exists once for
/// each slot.
inline constexpr std::size_t kSlots = 4;
/// Room for the functions of runtimes that are newer than whereon.
inline constexpr std::size_t kNewerFunctions = 256;

struct Table {
  /// Puts `hook` in place of a function. It is called with the program's arguments, and what it
  /// throws becomes a status.
  template <auto kEntry, class Hook>
  void hook(const Hook& hook) {
    hooks<Hook>.at(slot) = {this, new Hook(hook)};
    put<Hook>(functions.known.*kEntry, std::make_index_sequence<kSlots>());
  }
  OrtStatus* status_of(const std::exception& error) const noexcept;

  const OrtApi& real() const { return *runtime.api; }
  /// Those that `ort_api_base` was last given. Throws if they were not valid.
  Settings settings() const;

  std::size_t slot = 0;
  const OrtApiBase* real_base = nullptr;
  /// Only its functions, since the program must be the one to create the environment.
  ort::Runtime runtime;
  struct {
    OrtApi known;
    std::array<void*, kNewerFunctions> newer;
  } functions{};
  std::function<Settings()> read_settings;
  /// The program has registered one itself.
  std::atomic<bool> has_plugin{false};

 private:
  /// Each hook is a lambda, and so has a type of its own.
  template <class Hook>
  static inline std::array<std::pair<const Table*, const Hook*>, kSlots> hooks{};

  template <class Hook, std::size_t kSlot, class Result, class... Arguments>
  static Result ORT_API_CALL call(Arguments... arguments) noexcept try {
    return (*hooks<Hook>[kSlot].second)(arguments...);
  } catch (const std::exception& error) {
    if constexpr (!std::is_void_v<Result>) return hooks<Hook>[kSlot].first->status_of(error);
  }

  template <class Hook, class Function, std::size_t... kSlot>
  void put(Function& entry, std::index_sequence<kSlot...> /*all*/) {
    entry = std::array<Function, kSlots>{call<Hook, kSlot>...}.at(slot);
  }
};

/// As `whereon::ort_api_base`. What `read_settings` throws fails each session.
const OrtApiBase& stand_in_for(const OrtApiBase& runtime, std::function<Settings()> read_settings);

void hook_environments(Table& table);
void hook_options(Table& table);
void hook_providers(Table& table);
void hook_run_options(Table& table);
void hook_sessions(Table& table);
void hook_runs(Table& table);

}  // namespace whereon::table
