#include "status/entry.hpp"

#include <cstdlib>
#include <set>

#include "core/json.hpp"
#include "core/logging.hpp"
#include "core/text.hpp"
#include "os/lifetime.hpp"
#include "os/system.hpp"

namespace whereon::status {
namespace {

// Nothing is logged under `mutex`: a log sink may wait for a thread that waits for it.
struct Roll {
  const int forks = os::forks();
  const os::Process process = os::this_process();
  std::array<std::atomic<Board*>, kReaders> boards{};
  std::mutex mutex;
  std::set<Entry*> open;
  /// For a leak checker.
  Roll* parents = nullptr;
};

void end_at_exit();

// A process may outlive its launcher, so a board that is gone is no news.
Roll* first_roll() {
  auto* first = new Roll;
  try {
    if (const fs::path file = to_path(os::env(kBoardVariable).value_or("")); is_file(file))
      first->boards[kLauncher] = new Board(file, /*may_create=*/false);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
  }
  std::atexit(end_at_exit);
  return first;
}

Roll& roll() {
  static std::atomic<Roll*> latest{first_roll()};
  Roll* known = latest;
  if (known->forks == os::forks()) return *known;
  auto own = std::make_unique<Roll>();
  own->parents = known;
  for (const Reader reader : {kLauncher, kCollector}) {
    Board* board = known->boards[reader];
    own->boards[reader] = board == nullptr || board->shared() ? board : new Board;
  }
  return latest.compare_exchange_strong(known, own.get()) ? *own.release() : *known;
}

// A long list is left to the launcher's keeper, so that no session pays for the others.
void write_if_short(void (*warn)(const std::string&)) {
  Board* board = board_for(kLauncher);
  if (board != nullptr && board->is_short()) write_files(*board, warn);
}

void end_at_exit() {
  end_all();
  Board* board = board_for(kLauncher);
  if (board != nullptr && (board->is_short() || board->launch().launcher == roll().process))
    write_files(*board, nullptr);
}

std::int64_t microseconds_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

}  // namespace

Board* board_for(Reader reader) { return roll().boards[reader]; }

void use_board(Reader reader, Board& board) {
  const std::scoped_lock lock(roll().mutex);
  roll().boards[reader] = &board;
  for (Entry* entry : roll().open) entry->post();
}

void end_all() {
  const std::scoped_lock lock(roll().mutex);
  for (Entry* entry : std::exchange(roll().open, {})) entry->close();
}

void Entry::note(std::uint64_t number, std::string model, std::optional<Report> report) {
  std::unique_lock lock(roll().mutex);
  if (has_ended_) return;
  const std::int64_t now = microseconds_now();
  life_ = {roll().process, number, roll().open.insert(this).second ? now : life_.opened, now};
  model_ = is_utf8(model) ? std::move(model) : printable(model);
  report_ = std::move(report);
  post();
  lock.unlock();
  write_if_short([](const std::string& warning) { log(Level::warning, warning); });
}

void Entry::end() noexcept try {
  std::unique_lock lock(roll().mutex);
  if (roll().open.erase(this) == 0) return;
  close();
  lock.unlock();
  write_if_short(nullptr);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the keeper writes them later
}

Labels Entry::labels() const {
  const std::scoped_lock lock(roll().mutex);
  return labels_of(model_, report_);
}

void Entry::post() {
  std::string report;
  for (const Reader reader : {kLauncher, kCollector}) {
    Board* board = board_for(reader);
    if (board == nullptr) continue;
    if (report_ && report.empty())
      report = Json::parse(report_->to_json()).dump(-1, ' ', /*ensure_ascii=*/true);
    Posting& posting = postings_[reader];
    posting.place =
        board->post(posting.place, life_, model_, labels_text(labels_of(model_, report_)), report);
    if (std::exchange(posting.board, board) != board) posting.place.tally->add(tally_);
    posting.tally = posting.place.tally;
    posting.in_flight = posting.place.in_flight;
    if (reader == kLauncher) busy_ = &board->launch().busy;
  }
}

void Entry::close() {
  has_ended_ = true;
  life_.changed = microseconds_now();
  for (Posting& posting : postings_) {
    posting.in_flight = nullptr;
    if (posting.board != nullptr) posting.board->close(posting.place, life_);
  }
}

}  // namespace whereon::status
