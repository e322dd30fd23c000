// Runs that are cancelled, or given a time limit.
#include <cmath>
#include <thread>

#include <whereon/whereon.h>

#include "recording.hpp"

namespace whereon::test {
namespace {

class Limits : public OnRecordingRuntime {
 protected:
  static Tensors turns(std::int64_t count) {
    return {{"x", floats({1})}, {"turns", Tensor(std::vector{count}, {})}};
  }

  const Tensors for_ever = turns(INT64_MAX);
};

TEST_F(Limits, ARunThatPassesItsLimitMovesNothing) {
  const Session session = Session::open(
      model_path("endless.onnx"),
      {.providers = {"cuda", "cpu"}, .fallback = "lenient", .ort_library = recording_runtime()});
  try {
    session.run(for_ever, {.time_limit = 0.02});
    FAIL();
  } catch (const Cancelled& error) {
    EXPECT_TRUE(error.timed_out());
    EXPECT_EQ(error.message(), "the run exceeded its time limit of 0.02 s");
  }
  Tensors buffer{{"y", floats({0})}};
  EXPECT_THROW(session.run_into(for_ever, buffer, {.time_limit = 0.02}), Cancelled);
  EXPECT_EQ(session.report().accelerator_registered(), "cuda");
  EXPECT_EQ(session.run(turns(3), {.time_limit = HUGE_VAL})[0].values<float>()[0], -1);
  for (const double impossible : {0.0, -1.0, std::nan("")})
    EXPECT_TRUE(fails(ErrorCode::config, "above 0",
                      [&] { session.run(turns(1), {.time_limit = impossible}); }));
}

TEST_F(Limits, ACancellationEndsItsOwnRunsOnly) {
  const Session session =
      Session::open(model_path("endless.onnx"), {.device = "cpu", .intra_threads = 1});
  const Cancellation cancellation;
  const auto is_cancelled = [&] {
    EXPECT_TRUE(fails(ErrorCode::inference, "cancelled",
                      [&] { session.run(for_ever, {.cancellation = cancellation}); }));
  };
  {
    const std::jthread first(is_cancelled);
    const std::jthread second(is_cancelled);
    const std::jthread other(
        [&] { EXPECT_NO_THROW(session.run(turns(20'000), {.cancellation = Cancellation()})); });
    session.run(turns(2'000));
    cancellation.cancel();
  }
  is_cancelled();
  EXPECT_NO_THROW(session.run(turns(1)));
}

TEST_F(Limits, InC) {
  whereon_session* session = nullptr;
  whereon_cancellation* cancellation = nullptr;
  ASSERT_EQ(whereon_session_open(utf8(model_path("endless.onnx")).c_str(), R"({"device": "cpu"})",
                                 &session),
            nullptr);
  ASSERT_EQ(whereon_cancellation_new(&cancellation), nullptr);
  float x = 1;
  float y = 0;
  std::int64_t count = INT64_MAX;
  const std::int64_t one = 1;
  const std::array<whereon_tensor, 2> inputs{
      {{"x", WHEREON_FLOAT32, 1, &one, &x, 4}, {"turns", WHEREON_INT64, 0, nullptr, &count, 8}}};
  const whereon_tensor output{"y", WHEREON_FLOAT32, 1, &one, &y, 4};
  whereon_outputs* outputs = nullptr;
  std::thread canceller(whereon_cancellation_cancel, cancellation);
  for (whereon_error* error :
       {whereon_session_run_limited(session, inputs.data(), 2, nullptr, 0, 0.02, nullptr, &outputs),
        whereon_session_run_into_limited(session, inputs.data(), 2, &output, 1, 0, cancellation)}) {
    EXPECT_EQ(whereon_error_code(error), 6);
    EXPECT_EQ(whereon_error_is_cancelled(error), 1);
    whereon_error_free(error);
  }
  canceller.join();
  whereon_cancellation_free(cancellation);
  whereon_session_free(session);
}

}  // namespace
}  // namespace whereon::test
