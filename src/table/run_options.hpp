#pragma once

#include <whereon/cancellation.hpp>

#include "table/table.hpp"

// What a program does to its run options. It matters where the run does not go to the runtime as it
// came.
namespace whereon::table {

struct RunNotes {
  /// They have entries that may change what the runtime does.
  bool has_entries = false;
  /// They have what no other backend can follow, such as an adapter.
  bool needs_runtime = false;
  /// Empty unless a table has made them.
  std::optional<Cancellation> termination{};

  bool is_terminated() const { return termination && termination->is_cancelled(); }
};

/// Options that no table has made need the runtime.
RunNotes notes_on(const OrtRunOptions* options);

/// Does nothing unless they are run options that a table has made.
void need_the_runtime(const OrtRunOptions* options);

}  // namespace whereon::table
