#include <cmath>
#include <random>

#include "core/elements.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "os/output.hpp"
#include "support.hpp"

namespace whereon::test {
namespace {

TEST(Tensor, RefusesWhatCannotBe) {
  EXPECT_TRUE(fails(ErrorCode::input, "takes 16 bytes, but 12",
                    [] { Tensor(std::vector<float>(3), {2, 2}); }));
  EXPECT_TRUE(fails(ErrorCode::input, "not a valid", [] { Tensor(DType::float32, {-1}); }));
  EXPECT_TRUE(
      fails(ErrorCode::input, "not a valid", [] { Tensor(DType::int8, {1LL << 32, 1LL << 32}); }));
  EXPECT_TRUE(
      fails(ErrorCode::input, "float32, not int32", [] { floats({1}).values<std::int32_t>(); }));
  EXPECT_TRUE(fails(ErrorCode::input, "twice", [] { Tensors{{"a", {}}, {"a", {}}}; }));
  EXPECT_EQ(Tensor(DType::int4, {3}).size_bytes(), 2U);
  EXPECT_TRUE(Tensor(std::vector<bool>{false, true}, {2}).values<bool>()[1]);
}

// Two independent conversions must agree: the fast one of the library and the general one.
TEST(Float16, RoundsToTheNearestEven) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  Tensor half(DType::float16, {1});
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const auto low = static_cast<float>(Float16{bits});
    const auto high = static_cast<float>(Float16{static_cast<std::uint16_t>(bits + 1)});
    ASSERT_EQ(Float16::from(low).bits, bits);
    ASSERT_EQ(Float16::from((low + high) / 2).bits, bits + (bits % 2));
    const float between = -std::uniform_real_distribution(low, high)(random);
    ASSERT_TRUE(store(half, 0, double{between}));
    ASSERT_EQ(Float16::from(between).bits, half.values<Float16>()[0].bits);
  }
  EXPECT_TRUE(std::isinf(static_cast<float>(Float16::from(65520))));
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16::from(std::nanf("")))));
}

TEST(Text, CannotDriveATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff é"), "a\\u001b[2J\\u000a\\xff é");
}

TEST(Settings, SurviveJson) {
  const Settings settings{.providers = {{"tensorrt", {{"fp16", true}}}, "cpu"},
                          .options = {{"cuda", {{"device_id", 1}}}},
                          .policy = Policy{.cpu_share = 0.5},
                          .spin = false,
                          .plugins = {"a.so"},
                          .session_options = {{"a.b", "c"}}};
  const Settings again = Settings::from_json(settings.to_json());
  EXPECT_EQ(again.to_json(), settings.to_json());
  EXPECT_EQ(again.providers.at(0).options.at("fp16"), OptionValue(true));
  EXPECT_EQ(std::get<Policy>(again.policy.value()).cpu_share, 0.5);
  EXPECT_EQ(Settings().to_json(), "{}");
}

TEST(Files, AFailedWriteLeavesTheEarlierFile) {
  const Scratch folder;
  folder.write("out", "earlier");
  EXPECT_THROW(os::write_file(folder.path / "out",
                              [](const Write& write) {
                                write("half");
                                throw Error(ErrorCode::output, "interrupted");
                              }),
               Error);
  EXPECT_EQ(read_system_file(folder.path / "out"), "earlier");
  EXPECT_EQ(list_folder(folder.path).size(), 1U);
}

TEST(ModelHeader, DamageIsAnErrorAndNeverACrash) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (const char* name : {"branch.onnx", "linear.onnx", "sequence.onnx"}) {
    const auto whole = bytes_of(model_path(name));
    int refused = 0;
    for (int round = 0; round < 1000; ++round) {
      auto bytes = whole;
      bytes[random() % bytes.size()] = static_cast<std::byte>(random());
      if (round % 4 == 0) bytes.resize(random() % bytes.size());
      try {
        inspect(ModelBytes{bytes}).to_json();
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::model);
        ++refused;
      }
    }
    EXPECT_GT(refused, 200);
  }
}

}  // namespace
}  // namespace whereon::test
