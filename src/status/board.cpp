#include "status/board.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "core/format.hpp"

namespace whereon::status {
namespace {

using Index = std::uint32_t;

constexpr std::uint64_t kLayoutVersion = 0x77686572'656f6e02;
constexpr std::size_t kMostEnded = 1000;
constexpr std::size_t kShortList = 64;

// Its first row stands for none, or for all that found no room.
template <class Row, Index kSize>
struct Table {
  std::atomic<Index> last;
  std::array<Row, kSize> rows;

  /// 0 if no row `fits`.
  Index find(const auto& fits) const {
    for (Index at = 1, end = last; at <= end; ++at) {
      if (fits(rows[at])) return at;
    }
    return 0;
  }
  Index find_or_add(const auto& is_free) {
    const Index found = find(is_free);
    return found != 0 || last + 1 == kSize ? found : ++last;
  }
  std::span<Row> used() { return {rows.data(), std::size_t{last} + 1}; }
};

struct Stretch {
  Index start;
  /// 0 in a row that is free.
  std::atomic<Index> size;
};

struct OutcomeRow {
  /// The labels, a line break and the report.
  Stretch text;
  std::uint64_t sessions;
};

struct ModelRow {
  Stretch text;
  Index last_outcome;
  Tally tally;
};

struct SessionRow {
  std::atomic<State> state;
  Life life;
  Index model;
  Index outcome;
  std::atomic<std::int64_t> in_flight;

  bool is(const Life& other) const {
    return state != State::unused && life.process == other.process && life.number == other.number &&
           life.opened == other.opened;
  }
};

}  // namespace

// All zeros is an empty board, and only the pages that are used take memory.
struct Board::Layout {
  std::atomic<std::uint64_t> version;
  SharedMutex mutex;
  Launch launch;
  std::uint64_t forgotten;
  Table<ModelRow, 4096> models;
  Table<OutcomeRow, 4096> outcomes;
  Table<SessionRow, 32768> sessions;
  /// New texts go from `next` up to the last `withheld` bytes.
  std::atomic<Index> next;
  std::atomic<Index> withheld;
  std::array<char, std::size_t{16} << 20> texts;

  std::string_view read(const Stretch& text) const { return {&texts[text.start], text.size}; }

  // The row with this text, which is added if it is new.
  Index row_of(auto& table, std::string_view text) {
    if (const Index found = table.find([&](const auto& row) { return read(row.text) == text; }))
      return found;
    const auto free_row = [&]() -> Index {
      if (next + text.size() + withheld > texts.size()) return 0;
      return table.find_or_add([](const auto& row) { return row.text.size == 0; });
    };
    Index at = free_row();
    if (at == 0) {
      make_room();
      at = free_row();
    }
    if (at == 0) return 0;
    Stretch& stretch = table.rows[at].text;
    stretch.start = next.fetch_add(static_cast<Index>(text.size()));
    std::ranges::copy(text, &texts[stretch.start]);
    stretch.size = static_cast<Index>(text.size());
    return at;
  }

  // Forgets the outcomes of sessions that are no longer listed, and goes on in the largest gap.
  void make_room() {
    std::vector<bool> is_needed(outcomes.rows.size());
    for (const SessionRow& row : sessions.used()) is_needed[row.outcome] = true;
    const auto all = static_cast<Index>(texts.size());
    std::vector<std::pair<Index, Index>> taken{{all, 0}};
    for (ModelRow& row : models.used()) {
      if (!is_needed[row.last_outcome]) row.last_outcome = 0;
      taken.emplace_back(row.text.start, row.text.size);
    }
    for (Index at = 1; at <= outcomes.last; ++at) {
      OutcomeRow& row = outcomes.rows[at];
      if (is_needed[at]) {
        taken.emplace_back(row.text.start, row.text.size);
      } else {
        forgotten += std::exchange(row.sessions, 0);
        row.text.size = 0;
      }
    }
    std::ranges::sort(taken);
    std::pair<Index, Index> gap;
    Index end = 0;
    for (const auto& [start, size] : taken) {
      if (start > end && start - end > gap.second - gap.first) gap = {end, start};
      end = std::max(end, start + size);
    }
    withheld = all;
    next = gap.first;
    withheld = all - gap.second;
  }

  // That of the session that ended first, once enough have ended.
  Index free_session() {
    Index oldest = 0;
    std::size_t ended = 0;
    for (Index at = 1, end = sessions.last; at <= end; ++at) {
      const SessionRow& row = sessions.rows[at];
      if (row.state == State::open) continue;
      if (ended++ == 0 || row.life.changed < sessions.rows[oldest].life.changed) oldest = at;
    }
    const bool is_full = sessions.last + 1 == sessions.rows.size();
    return ended > kMostEnded || is_full ? oldest : ++sessions.last;
  }

  void notice_ends() {
    std::map<os::Process, bool> ended;
    for (SessionRow& row : sessions.used()) {
      if (row.state != State::open) continue;
      const auto [known, is_new] = ended.try_emplace(row.life.process);
      if (is_new) known->second = os::has_ended(row.life.process);
      if (known->second) row.state = State::lost;
    }
  }
};

void SharedMutex::lock() {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kPatience(10);
  const int own = os::process_id();
  auto since = Clock::now();
  for (int holder = 0, before = 0; !holder_.compare_exchange_strong(holder, own);) {
    if (std::exchange(before, holder) != holder) since = Clock::now();
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    if (Clock::now() - since < kPatience && !os::has_ended({holder})) holder = 0;
  }
}

Board::Board() : layout_(static_cast<Layout*>(std::calloc(1, sizeof(Layout)))) {
  if (layout_ == nullptr) throw std::bad_alloc();
}

Board::Board(const fs::path& file, bool may_create) {
  // A write to a mapping that the disk has no room for would end the process.
  if (may_create && !is_within(file, "/proc") &&
      fs::space(file.parent_path()).available < sizeof(Layout))
    throw std::system_error(std::make_error_code(std::errc::no_space_on_device));
  layout_ = static_cast<Layout*>(shared_.emplace(file, sizeof(Layout), may_create).data());
  if (std::uint64_t none = 0; may_create)
    layout_->version.compare_exchange_strong(none, kLayoutVersion);
  if (layout_->version != kLayoutVersion)
    throw std::system_error(std::make_error_code(std::errc::invalid_argument));
}

Launch& Board::launch() const { return layout_->launch; }

bool Board::is_short() const { return layout_->sessions.last <= kShortList; }

Board::Place Board::post(const Place& earlier, const Life& life, std::string_view model,
                         std::string_view labels, std::string_view report) {
  const std::string text = strf("{}\n{}", labels, report);
  Layout& all = *layout_;
  const std::scoped_lock lock(all.mutex);
  const bool is_listed = all.sessions.rows[earlier.row].is(life);
  std::size_t at = is_listed ? earlier.row : all.free_session();
  if (at == 0) {
    all.notice_ends();
    at = all.free_session();
  }
  SessionRow& row = all.sessions.rows[at];
  if (is_listed) {
    --all.outcomes.rows[row.outcome].sessions;
  } else {
    row.state = State::unused;
    row.in_flight = 0;
  }
  row.life = life;
  row.model = all.row_of(all.models, model);
  row.outcome = report.empty() ? 0 : all.row_of(all.outcomes, text);
  ++all.outcomes.rows[row.outcome].sessions;
  if (row.outcome == 0 && !report.empty()) ++all.forgotten;
  ModelRow& its_model = all.models.rows[row.model];
  its_model.last_outcome = row.outcome;
  if (at == 0) return {&its_model.tally};
  row.state = State::open;
  return {&its_model.tally, &row.in_flight, at};
}

void Board::close(const Place& place, const Life& life) {
  const std::scoped_lock lock(layout_->mutex);
  SessionRow& row = layout_->sessions.rows[place.row];
  if (!row.is(life)) return;
  row.life.changed = life.changed;
  layout_->models.rows[row.model].last_outcome = row.outcome;
  row.state = State::closed;
}

Snapshot Board::snapshot() {
  Layout& all = *layout_;
  Snapshot now;
  std::unique_lock lock(all.mutex);
  all.notice_ends();
  now.forgotten = all.forgotten;
  for (const OutcomeRow& row : all.outcomes.used()) {
    const std::string_view text = all.read(row.text);
    const std::size_t end = text.find('\n');
    now.outcomes.push_back(
        {std::string(text.substr(0, end)), std::string(text.substr(end + 1)), row.sessions});
  }
  for (const ModelRow& row : all.models.used()) {
    now.models.push_back({std::string(all.read(row.text)), row.tally.stats(), row.last_outcome,
                          static_cast<double>(row.tally.load_nanoseconds) / 1e9,
                          row.tally.sizes.text()});
  }
  if (const Busy& busy = all.launch.busy; busy.runs == 0)
    now.busy_seconds = std::chrono::duration<double>(Busy::Moment::duration(busy.ticks)).count();
  for (const SessionRow& row : all.sessions.used()) {
    if (row.state != State::unused)
      now.sessions.push_back({row.life, row.state, row.model, row.outcome, row.in_flight});
  }
  lock.unlock();

  using Session = Snapshot::Session;
  const auto ended = std::ranges::partition(
      now.sessions, [](const Session& each) { return each.state == State::open; });
  std::ranges::sort(ended, std::greater(), [](const Session& each) { return each.life.changed; });
  if (ended.size() > kMostEnded) now.sessions.erase(ended.begin() + kMostEnded, ended.end());
  std::ranges::sort(now.sessions, {}, [](const Session& each) {
    return std::tuple(each.life.opened, each.life.process.id, each.life.number);
  });
  return now;
}

}  // namespace whereon::status
