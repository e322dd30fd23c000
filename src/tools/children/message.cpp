#include "tools/children/message.hpp"

#include <cstring>

#include "core/files.hpp"
#include "core/protobuf.hpp"
#include "core/tensor_proto.hpp"

namespace whereon::tools {
namespace {

// Field 1 is a tensor; else field 2 is the kind, and each field 3 an item.
std::string encode_value(const Tensor& value) {
  std::string bytes;
  if (value.kind() == Tensor::Kind::tensor) {
    write_pb({"", value}, [&](std::string_view piece) { bytes += piece; });
    return protobuf::field(1, bytes);
  }
  for (const Tensor& item : value.items()) bytes += protobuf::field(3, encode_value(item));
  return protobuf::field(2, static_cast<int>(value.kind())) + bytes;
}

Tensor decode_value(protobuf::Reader reader) {
  auto kind = Tensor::Kind::none;
  std::vector<Tensor> items;
  while (reader.next()) {
    if (reader.field() == 1) return read_pb(reader.bytes()).tensor;
    if (reader.field() == 2) kind = static_cast<Tensor::Kind>(reader.integer());
    if (reader.field() == 3) items.push_back(decode_value(reader.message()));
  }
  if (kind == Tensor::Kind::map) return Tensor::map(items.at(0), items.at(1));
  return kind == Tensor::Kind::sequence ? Tensor::sequence(std::move(items)) : Tensor();
}

}  // namespace

// The paths go beside the JSON too, which would replace what is not UTF-8 in them.
Json encode_settings(Settings settings) {
  Json list = Json::array({settings.to_json()});
  for (const fs::path* path : settings.paths()) list.push_back(utf8(*path));
  return list;
}

Settings decode_settings(const Json& encoded) {
  Settings settings = Settings::from_json(encoded.at(0).get<std::string>());
  std::size_t index = 0;
  for (fs::path* path : settings.paths()) *path = encoded.at(++index).get<fs::path>();
  return settings;
}

// CBOR, because paths need not be UTF-8.
std::string encode(const Message& message) {
  std::string body;
  Json::to_cbor(message.body, body);
  std::string bytes = std::string(kLengthBytes, '\0') + protobuf::field(1, body);
  for (const auto& [name, tensor] : message.tensors)
    bytes += protobuf::field(2, name) + protobuf::field(3, encode_value(tensor));
  const std::uint64_t length = bytes.size() - kLengthBytes;
  std::memcpy(bytes.data(), &length, kLengthBytes);
  return bytes;
}

std::uint64_t length_in(std::string_view start) {
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  return length;
}

Message decode(std::string_view bytes) {
  Message message;
  Source source(bytes);
  std::string name;
  for (protobuf::Reader reader(source); reader.next();) {
    if (reader.field() == 1) message.body = Json::from_cbor(reader.bytes());
    if (reader.field() == 2) name = reader.bytes();
    if (reader.field() == 3) message.tensors.add(name, decode_value(reader.message()));
  }
  return message;
}

}  // namespace whereon::tools
