#include "tools/watch.hpp"

#include <cstdio>
#include <system_error>
#include <thread>

#include <whereon/session.hpp>

#include "core/json.hpp"
#include "core/logging.hpp"
#include "os/output.hpp"
#include "settings/layers.hpp"
#include "status/entry.hpp"
#include "tools/usage.hpp"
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

fs::path scratch_file_for(const Launching& outlets) try {
  std::error_code ignored;
  return os::make_scratch_file(fs::temp_directory_path(ignored));
} catch (const std::system_error&) {
  if (!outlets.report && !outlets.metrics) throw;
  return os::make_scratch_file((outlets.report ? outlets.report : outlets.metrics)->parent_path());
}

// For whichever process gives the summary.
void put_command_line(const Launching& launching, Launch& launch) {
  std::vector<std::string> before = launching.launcher;
  append(before, launching.flags);
  const std::string text = dump({{"launcher", shell_words(before)},
                                 {"program", "-- " + program_words(launching.program)},
                                 {"settings", launching.settings.to_json()}});
  if (text.size() < launch.command_line.size())
    std::ranges::copy(text, launch.command_line.begin());
}

std::optional<CommandLine> command_line_in(const Launch& launch) {
  if (launch.command_line[0] == 0) return std::nullopt;
  const Json json = Json::parse(launch.command_line.data());
  return CommandLine{json.at("launcher"), json.at("program"),
                     Settings::from_json(json.at("settings").get<std::string>())};
}

// Empty if another process has given it already, or no session has opened.
std::string take_summary(Board& board) {
  Launch& launch = board.launch();
  if (launch.is_concluded.exchange(true)) return {};
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - launch.start;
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
  const auto command = command_line_in(launch);
  if (!launch.summarises) return text + steps_text(now, taken.count(), command);
  for (const auto& [line, count] : lines)
    text += strf("whereon: {}{}\n", line, count > 1 ? strf(" ({} sessions)", count) : "");
  if (now.forgotten != 0)
    text += strf("whereon: and {}\n", count_of(now.forgotten, "other session"));
  return text + usage_text(now, taken.count(), command);
}

// What the program will import or load is not known yet, so the kind of file counts too.
fs::path checked_outlet(const char* kind, const fs::path& given, std::vector<fs::path> named) {
  std::error_code ignored;
  fs::path path = fs::weakly_canonical(fs::absolute(given, ignored), ignored);
  for (int links = 0; links < 40 && fs::is_symlink(path, ignored); ++links)  // to no file yet
    path = fs::weakly_canonical(path.parent_path() / fs::read_symlink(path, ignored), ignored);
  if ((is_present(path) && !is_file(path)) || !is_folder(path.parent_path())) {
    throw Error(ErrorCode::config,
                strf("the {} cannot be written to {}", kind, utf8(fs::absolute(given, ignored))));
  }
  const auto is_of_kind = [name = lower(utf8(path))](auto end) { return name.ends_with(end); };
  const auto is_same = [&](const fs::path& file) { return fs::equivalent(file, path, ignored); };
  const Names kinds{".py", ".pyz", ".js", ".mjs", ".jar", ".onnx", ".ort", ".data", "_data"};
  if (is_file(path) &&
      (std::ranges::any_of(kinds, is_of_kind) || std::ranges::any_of(named, is_same))) {
    throw Error(ErrorCode::config,
                strf("the {} would replace {}, which the application may need", kind, utf8(path)),
                {}, {strf("give --{} a file of its own", kind)});
  }
  return path;
}

// Empty if the status cannot be kept.
fs::path open_board(const Launching& outlets, const fs::path& command, bool outlives_program) try {
  if (outlets.report) os::write_file(*outlets.report, status::report_list({}));
  if (outlets.metrics) os::write_file(*outlets.metrics, status::metrics_text({}));
  const fs::path file = scratch_file_for(outlets);
  auto* board = new Board(file, /*may_create=*/true);
  status::use_board(status::kLauncher, *board);
  Launch& launch = board->launch();
  launch.launcher = os::this_process();
  launch.start = std::chrono::steady_clock::now();
  put_command_line(outlets, launch);
  launch.summarises = !outlets.report;
  launch.is_verbose = outlets.is_verbose;
  put_path(outlets.report.value_or(""), launch.report.path);
  put_path(outlets.metrics.value_or(""), launch.metrics.path);
  put_path(file, launch.address);
  const bool has_files = outlets.report || outlets.metrics;
  const bool has_keeper = (has_files || !outlives_program) &&
                          os::start_orphan(command, {std::string(kKeeperCommand), utf8(file)});
  if (!has_keeper && has_files) {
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

}  // namespace

Settings settings_to_install(const Settings& given) {
  Settings layered = layered_settings(given);
  for (fs::path* path : layered.paths()) *path = fs::absolute(*path);
  plan(overlay({.fallback = "lenient"}, layered));
  return layered;
}

Launching checked(Launching launching) {
  std::vector<fs::path> named{launching.settings.config.value_or(""),
                              to_path(os::env("WHEREON_CONFIG").value_or(""))};
  launching.settings = settings_to_install(launching.settings);
  for (const fs::path* path : launching.settings.paths()) named.push_back(*path);
  for (const std::string& word : launching.program)
    named.push_back(to_path(split(word, '=').back()));
  auto& report = launching.report;
  auto& metrics = launching.metrics;
  if (report) report = checked_outlet("report", *report, named);
  if (metrics) metrics = checked_outlet("metrics", *metrics, named);
  if (report && report == metrics)
    throw Error(ErrorCode::config, "--report and --metrics need a file each");
  return launching;
}

Entries watch(const Launching& launching, const fs::path& command, bool outlives_program) {
  const Json settings = Json::parse(launching.settings.to_json());
  return {{status::kBoardVariable, utf8(open_board(launching, command, outlives_program))},
          {settings::kInstalledVariable, settings.dump(-1, ' ', /*ensure_ascii=*/true)}};
}

std::string conclude() {
  Board* board = status::board_for(status::kLauncher);
  if (board == nullptr || board->launch().launcher != os::this_process()) return {};
  status::end_all();
  status::write_files(*board, print_warning);
  const std::string text = take_summary(*board);
  return saw_no_session() ? "whereon: the application opened no session\n" : text;
}

bool saw_no_session() {
  const Board* board = status::board_for(status::kLauncher);
  return board != nullptr && !board->launch().has_seen_a_session;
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
