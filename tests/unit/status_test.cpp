#include <gtest/gtest.h>

#include "core/json.hpp"
#include "core/text.hpp"
#include "session/meter.hpp"

namespace whereon::status {
namespace {

// Opens and closes sessions one after another, and returns what is left.
Snapshot after_sessions(Board& board, int count, const std::function<std::string(int)>& report) {
  const os::Process process = os::this_process();
  for (int number = 1; number <= count; ++number) {
    const Life life{process, static_cast<std::uint64_t>(number), number, number};
    const Board::Place place = board.post({}, life, "m.onnx", "", report(number));
    ++place.tally->succeeded[0];
    board.close(place, life);
  }
  return board.snapshot();
}

TEST(Status, AHundredThousandSessionsLeaveAThousandAndAllTheirCounts) {
  static Board board;
  const Snapshot now = after_sessions(board, 100'000, [](int) { return R"({"a":1})"; });
  ASSERT_EQ(now.sessions.size(), 1000U);
  EXPECT_EQ(now.sessions.front().life.number, 99'001U);
  EXPECT_EQ(now.models.back().stats.runs, 100'000U);
  ASSERT_EQ(now.outcomes.size(), 2U);
  EXPECT_EQ(now.outcomes.back().sessions, 100'000U);
}

TEST(Status, ReportsThatAllDifferMakeRoomForEachOther) {
  static Board board;
  const Life lasting{os::this_process()};
  board.post({}, lasting, "lasting.onnx", "", R"({"number":0})");
  const Snapshot now = after_sessions(board, 9000, [](int number) {
    return strf(R"({{"number":{},"filler":"{}"}})", number, std::string(number % 9 * 1500, 'x'));
  });
  const Json list = Json::parse(report_list(now));
  ASSERT_EQ(list.size(), 1001U);
  for (const Json& entry : list) EXPECT_EQ(entry["number"], entry["session"]);
  std::uint64_t sessions = now.forgotten;
  for (const auto& outcome : now.outcomes) sessions += outcome.sessions;
  EXPECT_EQ(sessions, 9001U);
}

TEST(Status, ModelsBeyondTheLimitAreStillCounted) {
  static Board board;
  const Life life{os::this_process()};
  for (int model = 0; model < 4100; ++model) {
    const Board::Place place = board.post({}, life, strf("{}", model), "", "");
    ++place.tally->succeeded[0];
    board.close(place, life);
  }
  EXPECT_TRUE(mentions(metrics_text(board.snapshot()), "runs_total{model=\"(others)\"} 5\n"));
}

TEST(Status, EachRunIsOnePortionUnlessTheMeterIsToldOtherwise) {
  session::Meter meter;
  for (int run = 0; run < 3; ++run) meter.count([] {});
  EXPECT_EQ(meter.stats().portions, 3U);
  EXPECT_TRUE(Json::parse(meter.stats().to_json()).at("tokens").is_null());
  meter.count_portions(4);
  meter.count_portions(-1);
  meter.count_merged(2);
  meter.count_tokens(30, 10);
  const Json stats = Json::parse(meter.stats().to_json());
  EXPECT_EQ(stats.at("portions"), 6);
  EXPECT_EQ(stats.at("merged"), 2);
  EXPECT_EQ(stats.at("tokens"), (Json{{"real", 30}, {"padding", 10}}));
}

}  // namespace
}  // namespace whereon::status
