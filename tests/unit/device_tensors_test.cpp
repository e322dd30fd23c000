#include <array>

#include <whereon/whereon.h>
#include <whereon/dlpack.hpp>

#include "support.hpp"

namespace whereon::test {
namespace {

// Needs an accelerator with memory of its own, so pytest starts it with WHEREON_DEVICE and the rest
// of the environment set: on a software Vulkan driver, and in make test-gpu on CUDA.
TEST(OnAccelerator, TensorsStayOnTheDeviceBetweenRuns) {
  Tensor kept;
  {
    const Session first = Session::open(model_path("pair.onnx"));
    ASSERT_NE(first.report().model.value().placement.value().at(0).provider, "cpu");
    const Tensors outputs =
        first.run({{"a", floats({10, 20})}, {"b", floats({1, 2})}}, {.keep_on_device = {"sum"}});
    EXPECT_EQ(values_of<float>(outputs["gap"]), (std::vector<float>{9, 18}));
    kept = outputs["sum"];
  }
  ASSERT_TRUE(kept.on_device());
  EXPECT_TRUE(fails(ErrorCode::input, "device memory", [&] { kept.values<float>(); }));

  const Session session = Session::open(model_path("pair.onnx"));
  for (int i = 0; i < 3; ++i) kept = session.run({{"a", kept}, {"b", kept}}, {{"sum"}, {"sum"}})[0];
  DLManagedTensorVersioned* exported = to_dlpack(kept);
  EXPECT_EQ(exported->dl_tensor.device.device_type,
            session.report().accelerator_registered() == "cuda" ? kDLCUDA : kDLWebGPU);
  const Tensors inputs{{"a", from_dlpack(exported->dl_tensor)}, {"b", floats({1, 1})}};
  EXPECT_EQ(values_of<float>(session.run(inputs)["sum"]), (std::vector<float>{89, 177}));

  Tensors buffers{{"gap", session.run(inputs, {{"sum"}, {"sum"}})[0]}};
  session.run_into(inputs, buffers);
  EXPECT_EQ(values_of<float>(session.run({{"a", buffers[0]}, {"b", floats({0, 0})}})["sum"]),
            (std::vector<float>{87, 175}));
  EXPECT_TRUE(fails(ErrorCode::input, "does not use", [&] {
    Session::open(model_path("pair.onnx"), {.device = "cpu"}).run(inputs);
  }));
  exported->deleter(exported);
}

TEST(OnAccelerator, TensorsStayOnTheDeviceInC) {
  whereon_session* session = nullptr;
  ASSERT_EQ(whereon_session_open(utf8(model_path("pair.onnx")).c_str(), nullptr, &session),
            nullptr);
  const std::int64_t two = 2;
  std::array<float, 2> values{1, 2};
  std::array<whereon_tensor, 2> inputs{
      {{"a", WHEREON_FLOAT32, 1, &two, values.data(), sizeof values},
       {"b", WHEREON_FLOAT32, 1, &two, values.data(), sizeof values}}};
  const char* const sum = "sum";
  whereon_run run{inputs.data(), nullptr, 2, &sum, 1, &sum, 1, 0, nullptr};
  whereon_outputs* kept = nullptr;
  ASSERT_EQ(whereon_session_run_with(session, &run, &kept), nullptr);
  const std::array<whereon_location, 2> locations{{whereon_outputs_location(kept, 0), {1, 0}}};
  EXPECT_NE(locations[0].type, 1);

  inputs[0].data = whereon_outputs_at(kept, 0)->data;
  run.input_locations = locations.data();
  std::array<float, 2> result{};
  const whereon_tensor output{sum, WHEREON_FLOAT32, 1, &two, result.data(), sizeof result};
  ASSERT_EQ(whereon_session_run_into_with(session, &run, &output, nullptr, 1), nullptr);
  EXPECT_EQ(result, (std::array<float, 2>{3, 6}));
  whereon_outputs_free(kept);
  whereon_session_free(session);
}

TEST(DeviceTensors, OnTheCpuNothingIsKept) {
  const Session session = Session::open(model_path("relu.onnx"), {.device = "cpu"});
  EXPECT_EQ(session.run({{"x", floats({3})}}, {.keep_on_device = {"y"}})[0].values<float>()[0], 3);
  EXPECT_THROW(session.run({{"x", floats({3})}}, {.keep_on_device = {"z"}}), Error);
}

TEST(Dlpack, SharesMemoryAndRefusesStrides) {
  DLManagedTensorVersioned* exported =
      to_dlpack(Tensor(std::vector<std::int32_t>{1, 2, 3, 4, 5, 6}, {2, 3}));
  DLTensor view = exported->dl_tensor;
  EXPECT_EQ(view.strides[0], 3);
  EXPECT_EQ(from_dlpack(view).describe(), "int32[2,3]");
  EXPECT_EQ(from_dlpack(view).values<std::int32_t>()[5], 6);
  EXPECT_EQ(from_dlpack(view).data(), view.data);
  std::array<std::int64_t, 2> transposed{1, 2};
  view.strides = transposed.data();
  EXPECT_TRUE(fails(ErrorCode::input, "not contiguous", [&] { from_dlpack(view); }));
  exported->deleter(exported);
}

}  // namespace
}  // namespace whereon::test
