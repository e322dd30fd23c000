#include "tools/watch.hpp"

#include <cstdio>
#include <system_error>
#include <thread>

#include "core/logging.hpp"
#include "os/output.hpp"
#include "status/entry.hpp"
#include "tools/words/summary.hpp"

namespace whereon::tools {
namespace {

using status::Board;
using status::Launch;

constexpr std::chrono::milliseconds kBetweenWrites(1000);
// A program that the application started just before its end needs a while to find the board.
constexpr std::chrono::seconds kLingering(3);

void put_path(const fs::path& path, Launch::Path& into) {
  const std::string text = utf8(path);
  if (text.size() >= into.size())
    throw std::system_error(std::make_error_code(std::errc::filename_too_long));
  into = {};
  std::ranges::copy(text, into.begin());
}

void print_warning(const std::string& warning) {
  std::fputs(strf("whereon: warning: {}\n", printable(warning)).c_str(), stderr);
}

fs::path scratch_file_for(const Outlets& outlets) try {
  std::error_code ignored;
  return os::make_scratch_file(fs::temp_directory_path(ignored));
} catch (const std::system_error&) {
  if (!outlets.report && !outlets.metrics) throw;
  return os::make_scratch_file((outlets.report ? outlets.report : outlets.metrics)->parent_path());
}

// Empty if another process has given it already, or no session has opened.
std::string take_summary(Board& board) {
  Launch& launch = board.launch();
  if (launch.is_concluded.exchange(true) || !(launch.summarises || launch.is_verbose)) return {};
  const status::Snapshot now = board.snapshot();
  std::string text;
  std::vector<std::pair<std::string, std::uint64_t>> lines;
  for (const auto& [labels, json, sessions] : now.outcomes) {
    if (json.empty() || sessions == 0) continue;
    const Report report = Report::from_json(json);
    if (launch.is_verbose) text += strf("{}\n\n", trim(summary(report, Host::current(), false)));
    const std::string name = utf8(report.model->path.value_or("(bytes)").filename());
    const std::string line = strf("'{}': {}", printable(name), summary_line(report));
    const auto same = std::ranges::find(lines, line, [](const auto& each) { return each.first; });
    (same != lines.end() ? *same : lines.emplace_back(line, 0)).second += sessions;
  }
  if (!launch.summarises) return text;
  for (const auto& [line, count] : lines)
    text += strf("whereon: {}{}\n", line, count > 1 ? strf(" ({} sessions)", count) : "");
  if (now.forgotten != 0)
    text += strf("whereon: and {}\n", count_of(now.forgotten, "other session"));
  return text;
}

}  // namespace

fs::path watch(const Outlets& outlets, const fs::path& command) try {
  if (outlets.report) os::write_file(*outlets.report, status::report_list({}));
  if (outlets.metrics) os::write_file(*outlets.metrics, status::metrics_text({}));
  const fs::path file = scratch_file_for(outlets);
  auto* board = new Board(file, /*may_create=*/true);
  status::use_board(status::kLauncher, *board);
  Launch& launch = board->launch();
  launch.launcher = os::this_process();
  launch.summarises = outlets.summarises;
  launch.is_verbose = outlets.is_verbose;
  put_path(outlets.report.value_or(""), launch.report.path);
  put_path(outlets.metrics.value_or(""), launch.metrics.path);
  put_path(file, launch.address);
  const bool has_keeper = os::start_orphan(command, {std::string(kKeeperCommand), utf8(file)});
  if (!has_keeper && (outlets.report || outlets.metrics)) {
    std::thread([board] {
      for (;; status::write_files(*board, print_warning))
        std::this_thread::sleep_for(kBetweenWrites);
    }).detach();
  }
  return to_path(launch.address.data());
} catch (const std::system_error& error) {
  log(Level::warning, strf("the sessions will not be reported, because no memory can be shared: {}",
                           error.code().message()));
  return {};
}

std::string conclude() {
  Board* board = status::board_for(status::kLauncher);
  if (board == nullptr || board->launch().launcher != os::this_process()) return {};
  status::end_all();
  status::write_files(*board, print_warning);
  const std::string text = take_summary(*board);
  return text.empty() && board->launch().summarises ? "whereon: the application opened no session\n"
                                                    : text;
}

void keep(const fs::path& address) {
  using Clock = std::chrono::steady_clock;
  os::leave_parent();
  Board board(address, /*may_create=*/false);
  Launch& launch = board.launch();
  os::go_on_as_orphan([&](int id) { put_path(board.shared()->address_in(id), launch.address); });
  for (bool has_ended = false; !has_ended; status::write_files(board, print_warning)) {
    os::wait_for_end(launch.launcher, kBetweenWrites);
    has_ended = os::has_ended(launch.launcher);
  }
  std::fputs(take_summary(board).c_str(), stderr);
  os::give_up_standard_error();

  // Workers may go on. More often they end just after the launcher, so it looks soon at first.
  const bool has_files = launch.report.path[0] != 0 || launch.metrics.path[0] != 0;
  std::chrono::milliseconds pause(10);
  for (auto last_used = Clock::now(); has_files && Clock::now() - last_used < kLingering;) {
    std::this_thread::sleep_for(std::exchange(pause, std::min(2 * pause, kBetweenWrites)));
    if (!board.shared()->is_alone()) last_used = Clock::now();
    status::write_files(board, nullptr);
  }
  std::error_code ignored;
  if (address == to_path(launch.address.data())) fs::remove(address, ignored);  // it has a name
}

}  // namespace whereon::tools
