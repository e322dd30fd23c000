#include <whereon/whereon.h>

#include <array>

#include "support.hpp"

namespace whereon::test {
namespace {

// The code and the text of an error, which it frees.
std::string taken(whereon_error* error) {
  const std::string text =
      std::to_string(whereon_error_code(error)) + " " + whereon_error_text(error);
  whereon_error_free(error);
  return text;
}

TEST(CApi, ErrorsAreData) {
  whereon_session* session = nullptr;
  EXPECT_EQ(taken(whereon_session_open(nullptr, nullptr, &session)), "2 path is NULL");
  EXPECT_TRUE(taken(whereon_session_open("a", "{", &session)).starts_with("2 not valid JSON"));
  EXPECT_TRUE(taken(whereon_session_open_bytes("junk", 4, nullptr, &session)).starts_with("4 "));
  whereon_error* error = whereon_session_open(utf8(model_path("relu.onnx")).c_str(),
                                              R"({"device": "rocm"})", &session);
  EXPECT_NE(std::string(whereon_error_json(error)).find(R"("code": "unavailable")"),
            std::string::npos);
  whereon_error_free(error);
  EXPECT_EQ(session, nullptr);
}

TEST(CApi, PassesSequences) {
  whereon_session* session = nullptr;
  ASSERT_EQ(whereon_session_open(utf8(model_path("append.onnx")).c_str(), nullptr, &session),
            nullptr);
  const std::int64_t one = 1;
  float first = 1;
  float second = 2;
  whereon_tensor item{nullptr, WHEREON_FLOAT32, 1, &one, &first, sizeof first};
  const std::array<whereon_tensor, 2> inputs{
      {{"list", WHEREON_SEQUENCE, 0, nullptr, &item, sizeof item},
       {"x", WHEREON_FLOAT32, 1, &one, &second, sizeof second}}};
  whereon_outputs* outputs = nullptr;
  ASSERT_EQ(whereon_session_run(session, inputs.data(), 2, nullptr, 0, &outputs), nullptr);
  whereon_session_free(session);
  const whereon_tensor& longer = *whereon_outputs_at(outputs, 0);
  ASSERT_EQ(longer.dtype, WHEREON_SEQUENCE);
  ASSERT_EQ(longer.size_bytes, 2 * sizeof item);
  EXPECT_EQ(*static_cast<const float*>(static_cast<const whereon_tensor*>(longer.data)[1].data), 2);
  whereon_outputs_free(outputs);
}

TEST(CApi, RunsIntoBuffersAndPassesStrings) {
  const auto bytes = bytes_of(model_path("relu.onnx"));
  whereon_session* session = nullptr;
  ASSERT_EQ(whereon_session_open_bytes(bytes.data(), bytes.size(), nullptr, &session), nullptr);
  const std::int64_t two = 2;
  std::array<float, 2> x{-1, 5};
  std::array<float, 2> y{9, 9};
  whereon_tensor input{"x", WHEREON_FLOAT32, 1, &two, x.data(), sizeof x};
  const whereon_tensor output{"y", WHEREON_FLOAT32, 1, &two, y.data(), sizeof y};
  ASSERT_EQ(whereon_session_run_into(session, &input, 1, &output, 1), nullptr);
  EXPECT_EQ(y, (std::array<float, 2>{0, 5}));
  input.size_bytes = 4;
  EXPECT_TRUE(taken(whereon_session_run_into(session, &input, 1, &output, 1)).starts_with("5 "));
  whereon_session_free(session);

  ASSERT_EQ(whereon_session_open(utf8(model_path("strings.onnx")).c_str(), "", &session), nullptr);
  std::array<whereon_text, 2> texts{{{"a\0b", 3}, {nullptr, 0}}};
  input = {"x", WHEREON_STRING, 1, &two, texts.data(), sizeof texts};
  whereon_outputs* outputs = nullptr;
  ASSERT_EQ(whereon_session_run(session, &input, 1, nullptr, 0, &outputs), nullptr);
  whereon_session_free(session);
  const auto* first = static_cast<const whereon_text*>(whereon_outputs_at(outputs, 0)->data);
  EXPECT_EQ(std::string(first->data, first->size), std::string("a\0b", 3));
  EXPECT_EQ(whereon_outputs_at(outputs, 1), nullptr);
  whereon_outputs_free(outputs);
}

}  // namespace
}  // namespace whereon::test
