#include <random>

#include "support.hpp"
#include "tools/bench/statistics.hpp"
#include "tools/verify/check.hpp"

namespace whereon::test {
namespace {

// Three heats of eight rounds, with noise in each round and a process's luck in each heat.
tools::Series noisy(std::mt19937& random, double cost) {
  std::lognormal_distribution<double> round(0, 0.05);
  std::lognormal_distribution<double> luck(0, 0.02);
  tools::Series series(3);
  for (auto& heat : series) {
    const double own = cost * luck(random);
    for (int i = 0; i < 8; ++i) heat.push_back(own * round(random));
  }
  return series;
}

int verdicts_in_a_thousand(double cost, Verdict verdict) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  int count = 0;
  for (int i = 0; i < 1000; ++i) {
    const auto ratio =
        tools::compare_costs(noisy(random, cost), noisy(random, 1), noisy(random, 1));
    count += ratio.value().verdict == verdict ? 1 : 0;
  }
  return count;
}

TEST(Statistics, NoiseIsNoDifferenceAndARealGainIsFound) {
  EXPECT_GE(verdicts_in_a_thousand(1, Verdict::no_difference), 990);
  EXPECT_GE(verdicts_in_a_thousand(0.8, Verdict::better), 980);
  EXPECT_GE(verdicts_in_a_thousand(1.25, Verdict::worse), 980);
}

TEST(Statistics, OneLuckyProcessIsNoDifference) {
  const tools::Series same{{1, 1, 1}, {1, 1, 1}, {1, 1, 1}};
  const tools::Series lucky{{0.5, 0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}, {1.1}};
  EXPECT_EQ(tools::compare_costs(lucky, same, same).value().verdict, Verdict::no_difference);
  EXPECT_DOUBLE_EQ(tools::quantile({4, 1, 3, 2}, 0.5), 2.5);
}

TEST(Comparing, IntegersMustBeEqualHoweverLarge) {
  const auto problem = [](std::int64_t actual, std::int64_t expected) {
    OutputCheck check;
    compare(Tensor(std::vector{actual}, {1}), Tensor(std::vector{expected}, {1}), {0.01}, 1, check);
    return check.problem.has_value();
  };
  EXPECT_TRUE(problem(30001, 30000));
  EXPECT_TRUE(problem(INT64_MAX, INT64_MAX - 1));
  EXPECT_FALSE(problem(INT64_MAX, INT64_MAX));
}

class Profiles : public testing::Test {
 protected:
  void SetUp() override {
    set_log_sink([](Level, std::string_view) {});
  }
  void TearDown() override { set_log_sink({}); }
  Report open() const { return Session::open(model, settings).report(); }

  fs::path model = model_path("hub");
  Scratch cache;
  Settings settings{.plugins = {fake("test_plugin")}, .cache_dir = cache.path};
};

TEST_F(Profiles, ThePrecisionStaysWithItsDevice) {
  store_profile(model, {"latency", {.device = "test", .precision = "fp16"}}, settings);
  const Session session = Session::open(model, settings);
  EXPECT_EQ(session.report().accelerator_registered(), "test");
  EXPECT_EQ(session.report().model->precision, "fp16");

  const Variable failing("PLUGIN_FAIL_RUN", "1");
  session.run({{"x", Tensor(DType::float32, {1, 4})}});
  EXPECT_EQ(session.report().accelerator_registered(), "cpu");
  EXPECT_EQ(session.report().model->precision, "fp32");
  EXPECT_FALSE(session.report().model->profile);
}

TEST_F(Profiles, OneThatNoLongerWorksIsLeftWithAWarning) {
  store_profile(model, {"latency", {.device = "test", .intra_threads = 7}}, settings);
  const Variable failing("PLUGIN_FAULT", "compile");
  const Report report = open();
  EXPECT_FALSE(report.model->profile);
  EXPECT_NE(report.settings.intra_threads, 7);
  EXPECT_EQ(report.diagnostics.at(0).code, "profile_unusable");
}

TEST_F(Profiles, AnExpectedFingerprintWins) {
  settings.expect_fingerprint = open().model->fingerprint;
  store_profile(model, {"latency", {.opt_level = "basic"}}, settings);
  EXPECT_EQ(open().model->fingerprint, settings.expect_fingerprint);
}

TEST_F(Profiles, OneHoldsOnlyWhatTuneVaries) {
  const Settings given{.options = {{"qnn", {{"backend_path", "evil.so"}}}},
                       .session_options = {{"optimization.enable_gelu_approximation", "1"}}};
  const Settings stored = store_profile(model, {"latency", given}, settings).settings;
  EXPECT_TRUE(stored.options.empty());
  EXPECT_TRUE(stored.session_options.empty());
}

TEST_F(Profiles, NoneCanNameALibrary) {
  store_profile(model, {"memory", {.cpu_arena = false, .ort_library = "/no/such.so"}}, settings);
  EXPECT_FALSE(stored_profile(model, settings).value().settings.ort_library);
  const Report report = open();
  EXPECT_EQ(report.settings.cpu_arena, false);
  EXPECT_EQ(Report::from_json(report.to_json()).to_json(), report.to_json());
}

TEST(Tools, TheLibraryFindsItsCommand) {
  EXPECT_FALSE(verify(model_path("relu.onnx"), {.settings = {.cache = "off"}}).failure());
  EXPECT_TRUE(fails(ErrorCode::unavailable, "cannot start", [] {
    verify(model_path("relu.onnx"), {.supervision = {.command = "/no/such/whereon"}});
  }));
}

}  // namespace
}  // namespace whereon::test
