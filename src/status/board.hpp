#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/sharing.hpp"
#include "status/tally.hpp"

namespace whereon::status {

/// A mutex for processes. It is taken from a holder that has ended, or that seems to be stopped.
class SharedMutex {
 public:
  void lock();
  void unlock() { holder_ = 0; }

 private:
  std::atomic<int> holder_{0};
};

enum class State { unused, open, closed, lost };

/// One session in one process. Times are in microseconds since 1970.
struct Life {
  os::Process process{};
  std::uint64_t number = 0;
  std::int64_t opened = 0;
  std::int64_t changed = 0;
};

/// What a board held at one moment.
struct Snapshot {
  /// A report, and how many sessions it is the last report of. The first of them is no report.
  struct Outcome {
    std::string labels;
    std::string report;
    std::uint64_t sessions;
  };
  struct Model {
    std::string name;
    Stats stats;
    std::size_t last_outcome;
    double load_seconds;
    /// As `Sizes::text`.
    std::string shapes;
  };
  struct Session {
    Life life;
    State state;
    std::size_t model;
    std::size_t outcome;
    std::int64_t in_flight;
  };

  std::vector<Outcome> outcomes;
  std::vector<Model> models;
  /// In the order of their opening.
  std::vector<Session> sessions;
  /// The sessions whose outcome has had to make room.
  std::uint64_t forgotten = 0;
  /// As `Busy`. Empty while a run is in flight, or if a process has ended in one.
  std::optional<double> busy_seconds;
};

/// The launcher's part of a board.
struct Launch {
  using Path = std::array<char, 4096>;
  struct File {
    /// Empty for a file that is not wanted.
    Path path;
    std::array<char, 32> digest_written;
    bool has_warned;
  };

  os::Process launcher;
  Busy::Moment start;
  Busy busy;
  /// JSON, or empty if it is too long.
  std::array<char, 32768> command_line;
  Path address;
  SharedMutex writing;
  File report;
  File metrics;
  /// The next steps are printed either way.
  bool summarises;
  bool is_verbose;
  std::atomic<bool> is_concluded;
  /// A process has begun to open one, whatever came of it.
  std::atomic<bool> has_seen_a_session;
};

/// The status of some processes, in memory of a fixed size that outlives any one of them: the
/// counts of each model, the open sessions, and the last ones that have ended. A process may be
/// killed at any point, so each change becomes visible by its last store. A board is never freed.
class Board {
 public:
  /// Where a session is on a board.
  struct Place {
    Tally* tally = nullptr;
    /// Null for a session that has found no room, and is only counted.
    std::atomic<std::int64_t>* in_flight = nullptr;
    std::size_t row = 0;
  };

  /// For this process alone.
  Board();
  /// Throws `std::system_error`.
  Board(const fs::path& file, bool may_create);

  const std::optional<os::SharedMemory>& shared() const { return shared_; }
  Launch& launch() const;
  /// Whether so few sessions are on it that its views cost little.
  bool is_short() const;

  /// A session has opened or moved. `labels` is one line, and `report` is empty if there is none.
  Place post(const Place& earlier, const Life& life, std::string_view model,
             std::string_view labels, std::string_view report);
  void close(const Place& place, const Life& life);
  /// It first notes which processes have ended.
  Snapshot snapshot();

 private:
  struct Layout;

  std::optional<os::SharedMemory> shared_;
  Layout* layout_;
};

}  // namespace whereon::status
