#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/device.hpp>

#include "core/files.hpp"
#include "os/handle.hpp"

namespace whereon::os {

/// Bounds what is kept of a child's printing.
inline void keep_the_end(std::string& printed) {
  constexpr std::size_t kKept = 65536;
  if (printed.size() > 2 * kKept) printed.erase(0, printed.size() - kKept);
}

/// A program that exchanges bytes with this one. No call waits for it without a limit.
class Child {
 public:
  /// Starts it with exactly `environment`. Throws `std::system_error`.
  Child(const fs::path& program, const std::vector<std::string>& arguments,
        const Entries& environment);
  /// Kills it.
  ~Child();

  /// Queues bytes for its `Parent::read`.
  void send(std::string_view bytes);
  /// Passes bytes both ways, waiting at most `seconds` for any. False once it has ended.
  bool exchange(double seconds);
  /// What it has sent and the caller has not yet erased.
  std::string& received() { return received_; }
  /// The end of what it has printed.
  const std::string& printed() const { return printed_; }

  /// Once it has ended: the signal or exception that ended it, in words, or else its status.
  std::optional<std::string> crash() const;
  int exit_status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::string received_;
  std::string printed_;
};

/// A `Child`'s own side. The process then expects to crash, and leaves Ctrl-C to its parent.
class Parent {
 public:
  Parent();
  /// Empty once the parent has gone.
  std::optional<std::string> read(std::size_t size) const {
    std::string bytes(size, '\0');
    if (!read_all(requests_, std::as_writable_bytes(std::span(bytes)))) return std::nullopt;
    return bytes;
  }
  void write(std::string_view bytes) const { write_all(replies_, bytes); }

 private:
  NativeHandle requests_;
  NativeHandle replies_;
};

/// For a child that may well crash: it leaves no core file, and dies with its parent.
void expect_to_crash();

/// How many other workers of the same server have loaded `library`: processes that share this one's
/// parent, program and CPUs, where the parent is that program too. 0 where the system cannot say.
int sibling_workers(const fs::path& library);

/// Only Linux has it. 0 is the calling thread. Empty where the system cannot say.
std::vector<int> cpus_allowed_for(int process);

/// Has `action` called in each child that this process forks.
void on_fork(void (*action)());

/// The processor time of all of this process's threads.
double cpu_seconds();

struct Memory {
  std::uint64_t resident = 0;
  std::uint64_t peak = 0;
};

std::optional<Memory> memory_in_use();

/// Has the allocator give the system what it holds but does not use.
void release_free_memory();

}  // namespace whereon::os
