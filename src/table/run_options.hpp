#pragma once

#include "backends/stop.hpp"
#include "table/table.hpp"

// What a program does to its run options. It matters where the run does not go to the runtime as it
// came.
namespace whereon::table {

struct RunNotes {
  /// They have entries that may change what the runtime does.
  bool has_entries = false;
  /// They have what no other backend can follow, such as an adapter.
  bool needs_runtime = false;
  bool is_terminated = false;
  std::vector<backends::Stop*> stops{};
};

/// Options that no table has made need the runtime.
RunNotes notes_on(const OrtRunOptions* options);

/// Does nothing unless they are run options that a table has made.
void need_the_runtime(const OrtRunOptions* options);

/// While it lives, terminating the options stops a run.
class Terminable {
 public:
  explicit Terminable(const OrtRunOptions* options);
  Terminable(const Terminable&) = delete;
  Terminable& operator=(const Terminable&) = delete;
  ~Terminable();

  /// Null without options.
  backends::Stop* stop() { return options_ != nullptr ? &stop_ : nullptr; }

 private:
  const OrtRunOptions* options_;
  backends::Stop stop_;
};

}  // namespace whereon::table
