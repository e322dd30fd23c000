// The field numbers are those of onnx.proto.
#include "model/external.hpp"

#include "core/format.hpp"

namespace whereon::model {
namespace {

std::string rewrite(protobuf::Reader message, Proto kind, const MoveWeight& move) {
  const Weight weight = kind == Proto::tensor ? read_weight(message) : Weight();
  std::string bytes;
  while (message.next()) {
    const auto field = message.field();
    if (const auto inner = way_to_weights(kind, field)) {
      bytes += protobuf::field(field, rewrite(message.message(), *inner, move));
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
