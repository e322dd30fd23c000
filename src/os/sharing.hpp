#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "os/handle.hpp"

// What processes need to share memory, and to outlive one another.
namespace whereon::os {

struct Process {
  int id = 0;
  /// Tells it from a later one with the same id. 0 where that is not known.
  std::uint64_t birth = 0;

  auto operator<=>(const Process&) const = default;
};

int process_id();
Process this_process();
/// True even if its parent has not waited for it yet. False where the system cannot say.
bool has_ended(const Process& process);
void wait_for_end(const Process& process, std::chrono::milliseconds patience);

/// A file's bytes, mapped for the rest of this process's life and in the children that it forks.
class SharedMemory {
 public:
  /// What `may_create` adds to the file is zero. Throws `std::system_error`.
  SharedMemory(const fs::path& file, std::size_t size, bool may_create);

  void* data() const { return data_; }
  /// Whether no other process has it mapped.
  bool is_alone() const;
  /// How others can open the file for as long as `holder`, which has this object, lives.
  fs::path address_in(int holder) const;

 private:
  fs::path file_;
  NativeHandle handle_ = kNoHandle;
  void* data_ = nullptr;
};

/// An empty file that this user's other processes can open while this one lives. It is in `folder`
/// only where the system has no files in memory. Throws `std::system_error`.
fs::path make_scratch_file(const fs::path& folder);

/// Runs a program that calls `leave_parent` and `go_on_as_orphan`, and waits for that. False if it
/// failed, or if no orphan could outlive this process.
bool start_orphan(const fs::path& program, const std::vector<std::string>& arguments);
/// Gives up the terminal, the signals that are meant for the parent, and every open file but
/// standard error.
void leave_parent();
/// Returns in a copy of this process. The original tells `announce` that copy's id, and exits.
void go_on_as_orphan(const std::function<void(int)>& announce);
/// So that whoever reads standard error does not wait for this process.
void give_up_standard_error();

}  // namespace whereon::os
