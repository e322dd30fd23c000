#include "session/meter.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "os/lifetime.hpp"

namespace whereon::session {

using status::Tally;

// The runs in flight are those that have started and are in no other count, which saves a run one
// atomic operation.
struct Meter::Counts {
  const int forks = os::forks();
  /// A thread may still be looking at it.
  Counts* parents = nullptr;
  Tally::Counter started{0};
  status::Entry entry;
  std::atomic<std::int64_t> extra_portions{0};
  Tally::Counter merged{0};
};

Meter::Run::Run(Meter& meter)
    : counts_(&meter.counts()),
      in_flight_(counts_->entry.in_flight()),
      busy_(counts_->entry.busy()) {
  ++counts_->started;
  if (meter.is_closed_) {
    --counts_->started;
    throw Error(ErrorCode::config, "the session is closed", {}, {"open a new session"});
  }
  for (auto* counter : in_flight_) {
    if (counter != nullptr) ++*counter;
  }
  start_ = std::chrono::steady_clock::now();
  if (busy_ != nullptr) busy_->enter(start_);
}

Meter::Run::~Run() {
  if (counts_ != nullptr) --land().started;
}

Meter::Counts& Meter::Run::land(status::Busy::Moment now) {
  if (busy_ != nullptr) busy_->leave(now);
  for (auto* counter : in_flight_) {
    if (counter != nullptr) --*counter;
  }
  return *std::exchange(counts_, nullptr);
}

void Meter::Run::succeed() {
  if (counts_ == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  const auto taken = std::chrono::nanoseconds(now - start_).count();
  const auto& bounds = status::kLatencyBounds;
  const auto bucket = std::ranges::lower_bound(bounds, taken) - bounds.begin();
  land(now).entry.count([&](Tally& tally) {
    tally.nanoseconds += static_cast<std::uint64_t>(taken);
    ++tally.succeeded[static_cast<std::size_t>(bucket)];
  });
}

void Meter::Run::fail(int kind) {
  if (counts_ == nullptr) return;
  land().entry.count([&](Tally& tally) { ++tally.failed.at(static_cast<std::size_t>(kind)); });
}

Meter::Meter() : counts_(new Counts) {
  if (status::Board* board = status::board_for(status::kLauncher))
    board->launch().has_seen_a_session = true;
}

Meter::~Meter() {
  end();
  for (Counts* counts = counts_; counts != nullptr;) delete std::exchange(counts, counts->parents);
}

Meter::Counts& Meter::counts() {
  Counts* known = counts_.load(std::memory_order_acquire);
  if (known->forks == os::forks()) return *known;
  auto own = std::make_unique<Counts>();
  own->parents = known;
  if (!counts_.compare_exchange_strong(known, own.get())) return *known;
  Counts& made = *own.release();
  if (is_unmanaged_) note(std::nullopt);  // no runner announces it to a forked child
  return made;
}

void Meter::name_model(const std::variant<fs::path, ModelBytes>& model) {
  const auto* path = std::get_if<fs::path>(&model);
  if (path == nullptr || !model_.empty()) return;
  std::error_code ignored;
  const fs::path whole = fs::absolute(*path, ignored).lexically_normal();
  model_ = utf8(whole.has_filename() ? whole : whole.parent_path());
}

void Meter::note(std::optional<Report> report) {
  constexpr std::size_t kDigestShown = 19;
  static std::atomic<std::uint64_t> sessions{0};
  if (number_ == 0) {
    number_ = ++sessions;
    const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - made_;
    counts().entry.count([&](Tally& tally) { tally.load_nanoseconds += taken.count(); });
  }
  is_unmanaged_ = !report;
  std::string model = model_;
  if (model.empty()) model = report ? report->model->digest.substr(0, kDigestShown) : "(bytes)";
  counts().entry.note(number_, std::move(model), std::move(report));
}

void Meter::end() noexcept {
  if (Counts* known = counts_; known->forks == os::forks()) known->entry.end();
}

status::Labels Meter::labels() { return counts().entry.labels(); }

void Meter::count_move() {
  counts().entry.count([](Tally& tally) { ++tally.moves; });
}

void Meter::count_tokens(std::uint64_t real, std::uint64_t padding) {
  has_mask_.store(true, std::memory_order_relaxed);
  counts().entry.count([&](Tally& tally) {
    tally.real_tokens += real;
    tally.padding_tokens += padding;
  });
}

bool Meter::wants_shapes() {
  constexpr std::uint64_t kFirstRuns = 1000;
  constexpr std::uint64_t kSampledEvery = 61;
  constexpr std::uint64_t kLongRun = 500'000;
  const Counts& now = counts();
  if (now.entry.busy() == nullptr) return false;
  const std::uint64_t runs = now.started;
  return runs <= kFirstRuns || runs % kSampledEvery == 0 ||
         now.entry.tally().nanoseconds >= runs * kLongRun;
}

void Meter::count_shapes(const ModelInfo& model, const Tensors& inputs) {
  const auto first = std::ranges::find(model.inputs, false, &ValueInfo::optional);
  const Tensor* input = first != model.inputs.end() ? inputs.find(first->name) : nullptr;
  if (input == nullptr || input->kind() != Tensor::Kind::tensor) return;
  counts().entry.count([&](Tally& tally) { tally.sizes.add(first->name, input->shape()); });
}

void Meter::count_portions(std::int64_t extra) { counts().extra_portions += extra; }

void Meter::count_merged(std::uint64_t runs) { counts().merged += runs; }

Stats Meter::stats() {
  const Counts& now = counts();
  Stats stats = now.entry.tally().stats();
  if (has_mask_ && !stats.tokens) stats.tokens = Stats::Tokens();
  // Merged runs may be told of before they end.
  stats.portions = static_cast<std::uint64_t>(
      std::max<std::int64_t>(0, static_cast<std::int64_t>(stats.runs) + now.extra_portions));
  stats.merged = now.merged;
  stats.in_flight = now.started - stats.runs;  // read last, so that it is never the smaller
  return stats;
}

void Meter::close() {
  is_closed_ = true;
  while (stats().in_flight != 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  end();
}

}  // namespace whereon::session
