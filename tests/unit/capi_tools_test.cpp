#include <whereon/whereon.h>

#include "core/json.hpp"
#include "support.hpp"

namespace whereon::test {
namespace {

// What a function of the C interface gives: its result, or else its error.
template <class Function, class... Arguments>
Json result_of(Function function, Arguments... arguments) {
  char* text = nullptr;
  whereon_error* error = function(arguments..., &text);
  Json json = Json::parse(error != nullptr ? whereon_error_json(error) : text);
  if (error != nullptr) json["cancelled"] = whereon_error_is_cancelled(error);
  whereon_error_free(error);
  whereon_json_free(text);
  return json;
}

TEST(CApi, InspectsAndPlansAModel) {
  const std::string hub = utf8(model_path("hub"));
  EXPECT_EQ(result_of(whereon_inspect, hub.c_str()).at("precision"), "fp32");
  const auto bytes = bytes_of(model_path("relu.onnx"));
  EXPECT_EQ(result_of(whereon_inspect_bytes, bytes.data(), bytes.size()).at("ops").at("Relu"), 1);
  const char* host =
      R"({"schema": 1, "os": "linux", "arch": "x86_64", "cpus": {"logical": 4}, "detected": ["cuda"]})";
  const Json plan = result_of(whereon_plan_for, hub.c_str(), nullptr, host);
  EXPECT_EQ(plan.at("candidates").at(0).at("variant").at("precision"), "fp16");
}

// These start the command in child processes.
class ToolsInC : public testing::Test {
 protected:
  whereon_job job(const char* options = nullptr) const {
    whereon_job made{};
    made.model = model_.c_str();
    made.settings = settings_.c_str();
    made.options = options;
    return made;
  }

 private:
  Scratch cache_;
  std::string model_ = utf8(model_path("relu.onnx"));
  std::string settings_ = Settings{.intra_threads = 1, .cache_dir = cache_.path}.to_json();
};

TEST_F(ToolsInC, VerifyTakesInputsAndExpectedOutputs) {
  const std::int64_t one = 1;
  float x = 2;
  float y = 2;
  const whereon_tensor input{"x", WHEREON_FLOAT32, 1, &one, &x, sizeof x};
  const whereon_tensor output{"y", WHEREON_FLOAT32, 1, &one, &y, sizeof y};
  const whereon_case inputs{&input, 1};
  const whereon_case expected{&output, 1};
  whereon_job given = job(R"({"runs": 2})");
  given.inputs = &inputs;
  given.expected = &expected;
  given.input_count = given.expected_count = 1;
  EXPECT_EQ(result_of(whereon_verify, &given).at("runs"), 2);
  EXPECT_EQ(result_of(whereon_verify, &given).at("passed"), true);
  y = 5;
  EXPECT_EQ(result_of(whereon_verify, &given).at("passed"), false);
}

TEST_F(ToolsInC, BenchGivesJsonAndAPage) {
  const whereon_job given =
      job(R"({"seconds": 0.01, "dims": {"n": [3]}, "compare": [["raw", {"opt_level": "none"}]]})");
  char* page = nullptr;
  const Json result = result_of(
      [&](const whereon_job* work, char** json) { return whereon_bench(work, json, &page); },
      &given);
  EXPECT_EQ(result.at("rows").at(1).at("report").at("settings").at("opt_level"), "none");
  EXPECT_NE(std::string(page).find("<svg"), std::string::npos);
  whereon_json_free(page);
}

TEST_F(ToolsInC, FillListAndClearTheCache) {
  const whereon_job plain = job();
  EXPECT_TRUE(result_of(whereon_stored_profile, &plain).is_null());
  store_profile(to_path(plain.model), {"latency", {.opt_level = "basic"}},
                Settings::from_json(plain.settings));
  EXPECT_EQ(result_of(whereon_stored_profile, &plain).at("opt_level"), "basic");
  EXPECT_EQ(result_of(whereon_warm_cache, &plain).at("cache").at("status"), "hit");
  EXPECT_EQ(result_of(whereon_clear_cache, &plain).at("entries").size(), 1);
  const whereon_job tuned = job(R"({"tuned": true})");
  EXPECT_EQ(result_of(whereon_clear_cache, &tuned).at("entries").size(), 1);
  EXPECT_TRUE(result_of(whereon_list_cache, &plain).at("entries").empty());
}

TEST_F(ToolsInC, ProfileNamesTheOperators) {
  const whereon_job plain = job();
  const Json result = result_of(
      [](const whereon_job* work, char** json) { return whereon_profile(work, json, nullptr); },
      &plain);
  EXPECT_EQ(result.at("ops").at(0).at("provider"), "cpu");
}

TEST_F(ToolsInC, TheDoctorTriesTheModel) {
  const whereon_job plain = job();
  EXPECT_EQ(result_of(whereon_doctor, &plain).at("request_works"), true);
}

TEST_F(ToolsInC, OptionsAreCheckedAndProgressCanCancel) {
  whereon_job given = job(R"({"budgte": 1})");
  EXPECT_EQ(result_of(whereon_tune, &given).at("error").at("hints").at(0),
            "did you mean 'budget'?");
  given = job();
  given.progress = [](void*, const char*, double) { return 1; };
  EXPECT_EQ(result_of(whereon_tune, &given).at("cancelled"), 1);
  EXPECT_EQ(result_of(whereon_tune, nullptr).at("error").at("message"), "job is NULL");
}

}  // namespace
}  // namespace whereon::test
