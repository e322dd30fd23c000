// Fallback on the real runtime, with a provider that really computes and then fails.
#include <thread>

#include "support.hpp"

namespace whereon::test {
namespace {

class Plugin : public testing::Test {
 protected:
  void SetUp() override {
    set_log_sink([](Level, std::string_view) {});
  }
  void TearDown() override { set_log_sink({}); }

  static Session open(const char* model, const char* fallback) {
    return Session::open(
        model_path(model),
        {.providers = {"test", "cpu"}, .fallback = fallback, .plugins = {fake("test_plugin")}});
  }
  static float relu(const Session& session, float x) {
    return session.run({{"x", floats({x})}})[0].values<float>()[0];
  }
  static std::string ran_on(const Session& session) {
    return session.report().model.value().placement.value().at(0).provider;
  }
};

TEST_F(Plugin, AfterAResultOnlyALenientSessionMoves) {
  const Variable fail("PLUGIN_FAIL_RUN", "2");
  const Session strict = open("relu.onnx", "strict");
  EXPECT_EQ(relu(strict, -1), 0);
  EXPECT_TRUE(fails(ErrorCode::inference, "run 2 was told to fail", [&] { relu(strict, 2); }));
  EXPECT_EQ(ran_on(strict), "test");

  const Session lenient = open("relu.onnx", "lenient");
  EXPECT_EQ(relu(lenient, 1), 1);
  EXPECT_EQ(ran_on(lenient), "test");
  EXPECT_EQ(relu(lenient, 2), 2);
  EXPECT_EQ(ran_on(lenient), "cpu");
}

TEST_F(Plugin, FallsBackWhileOtherThreadsRun) {
  const Variable fail("PLUGIN_FAIL_RUN", "200");
  const Session session = open("relu.onnx", "lenient");
  EXPECT_EQ(ran_on(session), "test");
  {
    std::vector<std::jthread> threads(8);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        for (int i = -50; i < 50; ++i)
          ASSERT_EQ(relu(session, static_cast<float>(i)), std::max(i, 0));
      });
    }
  }
  EXPECT_EQ(ran_on(session), "cpu");
  EXPECT_EQ(session.report().providers.at(0).failure.value().reason, Reason::run_failed);
}

TEST_F(Plugin, BadInputMovesNothing) {
  const Session session = open("reshape.onnx", "lenient");
  EXPECT_TRUE(fails(ErrorCode::input, "must be float32",
                    [&] { session.run({{"x", Tensor(DType::int8, {4})}}); }));
  EXPECT_TRUE(
      fails(ErrorCode::inference, "Reshape", [&] { session.run({{"x", floats({1, 2, 3})}}); }));
  EXPECT_EQ(session.run({{"x", floats({1, 2, 3, 4})}})[0].describe(), "float32[2,2]");
  EXPECT_EQ(ran_on(session), "test");
}

}  // namespace
}  // namespace whereon::test
