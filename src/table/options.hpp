#pragma once

#include "backends/ort/program_backend.hpp"
#include "settings/layers.hpp"
#include "table/table.hpp"

// What a program does to its session options, which cannot be read back.
namespace whereon::table {

/// Every call reaches the program's own options, so that the runtime can always go on without
/// whereon. No provider can be taken off them again, so from the first one on whereon keeps a copy
/// that gets all the other calls.
struct Notes {
  const Table* table = nullptr;
  /// `program.options` is that copy.
  ort::Program program{};
  /// Its providers are as the program named them.
  settings::AppOptions app{};
  /// The JSON of the entry "whereon.settings".
  std::string own_settings{};
  /// A choice of providers that whereon cannot put in a chain.
  std::optional<std::string> other_providers{};
  /// The kinds of device that the runtime is to select from, if it has no provider.
  std::vector<DeviceKind> selects{};
  /// Why no load of whereon's could do what these options ask.
  std::optional<std::string> only_for_runtime{};
};

/// With a copy of the options as they are now, without their providers. Null options are the
/// defaults.
Notes notes_on(const Table& table, const OrtSessionOptions* options);

/// Has `note` change their notes, before a provider is put on them. False if they have none.
bool before_provider(const OrtSessionOptions* options, const std::function<void(Notes&)>& note);

/// Does nothing unless they are session options that a table has made.
void leave_to_runtime(const OrtSessionOptions* options, const char* why);

/// For the runtime's exports "OrtSessionOptionsAppendExecutionProvider_NAME", which take a number
/// or, for OpenVINO, a text. False if the options are not a table's.
bool append_by_name(OrtSessionOptions* options, std::string_view name, int number,
                    const char* text);

}  // namespace whereon::table
