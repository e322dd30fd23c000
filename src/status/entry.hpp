#pragma once

#include "status/views.hpp"

// This process's sessions, and the boards that it keeps them on.
namespace whereon::status {

/// Leads a process of any language to its launcher's board.
inline constexpr const char* kBoardVariable = "_WHEREON_STATUS";

/// Whom a board is for: the launcher, or a collector of metrics in the application.
enum Reader : std::size_t { kLauncher, kCollector, kReaders };

/// Null if there is none. The first call looks for the one that `kBoardVariable` names.
Board* board_for(Reader reader);
/// From now on this process's sessions are on `board`; those that are open, with their counts so
/// far. In place of a board that is not shared, a forked child gets an empty one.
void use_board(Reader reader, Board& board);
/// Notes that every session has closed, as a normal exit does.
void end_all();

/// One session in this process. Without any board, it costs a run only its own counts.
class Entry {
 public:
  using InFlight = std::array<std::atomic<std::int64_t>*, kReaders>;

  /// The session has opened or moved. One that is left to its runtime has no report.
  void note(std::uint64_t number, std::string model, std::optional<Report> report);
  /// Needed before one that was noted is destroyed, except in a forked child.
  void end() noexcept;
  Labels labels() const;
  const Tally& tally() const { return tally_; }

  /// Calls `count` with each tally that the session adds to.
  template <class Count>
  void count(const Count& count) {
    count(tally_);
    for (const Posting& each : postings_) {
      if (Tally* tally = each.tally.load(std::memory_order_acquire)) count(*tally);
    }
  }
  /// The counters that a run which starts now has to raise, and to lower when it ends.
  InFlight in_flight() const {
    return {postings_[kLauncher].in_flight, postings_[kCollector].in_flight};
  }

  /// Null without a launcher.
  Busy* busy() const { return busy_.load(std::memory_order_relaxed); }

 private:
  friend void use_board(Reader reader, Board& board);
  friend void end_all();

  struct Posting {
    std::atomic<Tally*> tally{nullptr};
    std::atomic<std::atomic<std::int64_t>*> in_flight{nullptr};
    Board* board = nullptr;
    Board::Place place{};
  };

  void post();
  void close();

  Tally tally_;
  std::array<Posting, kReaders> postings_;
  std::atomic<Busy*> busy_{nullptr};
  Life life_;
  std::string model_;
  std::optional<Report> report_;
  bool has_ended_ = false;
};

}  // namespace whereon::status
