#include <array>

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
