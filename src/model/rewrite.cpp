// The field numbers are those of onnx.proto.
#include "model/external.hpp"

#include <array>

#include "core/format.hpp"

namespace whereon::model {
namespace {

enum class Proto : std::uint8_t { model, function, graph, node, attribute, sparse, tensor };

struct Way {
  Proto from;
  std::uint64_t field;
  Proto to;
};

constexpr auto kWaysToWeights = std::to_array<Way>({
    {Proto::model, 7, Proto::graph},
    {Proto::model, 25, Proto::function},
    {Proto::function, 7, Proto::node},
    {Proto::function, 11, Proto::attribute},
    {Proto::graph, 1, Proto::node},
    {Proto::graph, 5, Proto::tensor},
    {Proto::graph, 15, Proto::sparse},
    {Proto::node, 5, Proto::attribute},
    {Proto::attribute, 5, Proto::tensor},
    {Proto::attribute, 10, Proto::tensor},
    {Proto::attribute, 6, Proto::graph},
    {Proto::attribute, 11, Proto::graph},
    {Proto::attribute, 22, Proto::sparse},
    {Proto::attribute, 23, Proto::sparse},
    {Proto::sparse, 1, Proto::tensor},
    {Proto::sparse, 2, Proto::tensor},
});

std::string rewrite(protobuf::Reader message, Proto kind, const MoveWeight& move) {
  const Weight weight = kind == Proto::tensor ? read_weight(message) : Weight();
  std::string bytes;
  while (message.next()) {
    const auto field = message.field();
    const auto way = std::ranges::find_if(
        kWaysToWeights, [&](const Way& each) { return each.from == kind && each.field == field; });
    if (way != kWaysToWeights.end()) {
      bytes += protobuf::field(field, rewrite(message.message(), way->to, move));
    } else if (!weight.location || (field != 9 && field != 13 && field != 14)) {
      bytes += message.whole();
    }
  }
  if (weight.location) bytes += move(weight);
  return bytes;
}

}  // namespace

std::string move_weights(std::string_view model, const MoveWeight& move) {
  Source source(model);
  return rewrite(protobuf::Reader(source), Proto::model, move);
}

std::string in_file(const std::string& location, const Weight& weight) {
  using protobuf::field;
  const auto entry = [](const char* key, const auto& value) {
    return field(13, field(1, key) + field(2, strf("{}", value)));
  };
  return entry("location", location) + entry("offset", weight.offset) +
         entry("length", weight.bytes) + field(14, 1);
}

std::string in_place(std::string_view values) { return protobuf::field(9, values); }

}  // namespace whereon::model
